-- The versions that a site hides by Lmod's isVisibleHook. That is code, so only Lmod can say what it does.
local names = require("torch_env.modules.names")
local reading = require("torch_env.modules.reading")
local util = require("torch_env.util")

local site_hook = {}

-- SitePackage.lua may keep its hooks in files beside it, or below.
local function mentions_hook(folder, depth)
    return util.any(host.list(folder), function(name)
        local path = folder .. "/" .. name
        if name:match("%.lua$") then
            return reading.text(path):find("isVisibleHook", 1, true)
        end
        return depth > 0 and not name:find(".", 1, true) and mentions_hook(path, depth - 1)
    end)
end

local function has_hook(session)
    local function variable(name) return host.variable(session.state, name) end
    local libexec = (variable("LMOD_CMD") or ""):match("^(.*)/")
    local config = variable("LMOD_CONFIG_DIR") or "/etc/lmod"
    local configured = reading.text(config .. "/lmod_config.lua"):match("LMOD_PACKAGE_PATH%W-(/[^\"']*)")
    local folders = util.append(util.append({ config }, util.entries(configured)),
        session:entries("LMOD_PACKAGE_PATH"))
    return libexec and (reading.text(libexec .. "/SitePackage.lua"):find("isVisibleHook", 1, true)
        or util.any(folders, function(folder) return mentions_hook(folder, 1) end))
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
