-- The versions that a site hides by Lmod's isVisibleHook. That is code, so only Lmod can say what it does.
local names = require("torch_env.modules.names")
local reading = require("torch_env.modules.reading")
local util = require("torch_env.util")

local site_hook = {}

local function has_hook(session)
    local function variable(name) return host.variable(session.state, name) end
    local folders = session:entries("LMOD_PACKAGE_PATH")
    local libexec = (variable("LMOD_CMD") or ""):match("^(.*)/")
    util.append(folders, libexec and { variable("LMOD_CONFIG_DIR") or "/etc/lmod", libexec } or {})
    return util.any(folders, function(folder)
        -- SitePackage.lua may keep its hooks in a file beside it.
        local files = folder == libexec and { "SitePackage.lua" } or host.list(folder)
        return util.any(files, function(file)
            return file:match("%.lua$") and reading.text(folder .. "/" .. file):find("isVisibleHook", 1, true)
        end)
    end)
end

local function listed(session, options, packages)
    local found = {}
    local command = util.append(util.append(options, { "--terse", "avail" }), packages)
    for name in host.run(session.state, command).messages:gmatch("%S+") do
        found[name] = true
    end
    return found
end

-- Whether the search has taken a version that it did not know to be hidden. If so, it knows from now on, and
-- knows the other hidden versions of those packages too.
function site_hook.finds_hidden(session)
    local hidden = session.shared.hidden
    local taken = util.filter(session.context, function(name)
        return not hidden[name] and not util.contains(session.origin.context, name)
    end)
    if #taken == 0 or not has_hook(session) then
        return false
    end
    local packages = util.map(taken, function(name) return names.parse(name).short end)
    local visible = listed(session, {}, packages)
    if not util.any(taken, function(name) return not visible[name] end) then
        return false
    end
    -- A module that a stale cache lacks is in neither list.
    for name in pairs(listed(session, { "--show_hidden" }, packages)) do
        hidden[name] = hidden[name] or not visible[name]
    end
    return util.any(taken, function(name) return hidden[name] end)
end

return site_hook
