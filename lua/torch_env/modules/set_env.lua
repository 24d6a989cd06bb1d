-- Shell scripts that stand in for modules: a profile's `source` list, and CANN's own set_env.sh.
local names = require("torch_env.modules.names")
local tables = require("torch_env.tables")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local set_env = {}

local function try_script(session, script)
    local result = host.source(session.state, script)
    session.shared.unseen = session.shared.unseen or result.unseen
    if result.state and not result.failed then
        return { state = result.state, script = script }
    end
    return nil, { module = script, file = script, messages = result.messages }
end

local function accept(session, trial)
    session:accept(trial)
    session.scripts = util.append(util.copy(session.scripts or {}), { trial.script })
end

function set_env.source_all(session, scripts)
    for _, script in ipairs(scripts) do
        if util.contains(session.request.ours, script) then
            session.scripts = util.append(session.scripts or {}, { script })
        else
            local trial, failure = try_script(session, script)
            session.failures[#session.failures + 1] = failure
            if trial then
                accept(session, trial)
            end
        end
    end
end

local function cann_roots(session)
    local known, sysroot = tables.get("toolkits"), session.request.sysroot
    local home = host.variable(session.state, "HOME")
    local function here(path)
        return path:sub(1, 1) ~= "~" and sysroot .. path or (home or "/dev/null") .. path:sub(2)
    end
    local roots = util.map(known.cann_roots, here)
    for _, record in ipairs(known.cann_records) do
        -- Install_Path=, and Toolkit_InstallPath= and its like
        for root in (util.read(here(record)) or ""):gmatch("Install_?Path=(/[^\r\n]-)/?%s*%f[\r\n\0]") do
            util.add(roots, record:sub(1, 1) == "~" and root or sysroot .. root)
        end
    end
    return roots
end

-- ROOT/ascend-toolkit/set_env.sh or ROOT/nnae/set_env.sh up to CANN 8.3, ROOT/cann-X.Y.Z/set_env.sh since,
-- and side-by-side copies.
local function cann_scripts(session)
    local scripts = {}
    for _, root in ipairs(cann_roots(session)) do
        for _, folder in ipairs({ root, root .. "/ascend-toolkit", root .. "/nnae" }) do
            for _, name in ipairs(host.list(folder)) do
                local script = ("%s/%s/set_env.sh"):format(folder, name)
                local is_named_so = folder ~= root or names.has_word(name, { "cann", "toolkit", "nnae" })
                if is_named_so and util.read(script) then
                    util.add(scripts, script)
                end
            end
        end
    end
    return scripts
end

local function cann_fit(session, trial)
    local library = session:provides(trial).cann
    local release = library and (library.release or session.request.platform.release)
    return release and toolkit.fit(session.request.platform, util.version(release)), release
end

-- For a site with no cann module.
function set_env.ensure_cann(session)
    local at_hand = cann_fit(session)
    if at_hand == toolkit.EXACT or at_hand == toolkit.NEWER then
        return
    end
    local nearest
    for _, script in ipairs(cann_scripts(session)) do
        local trial = try_script(session, script)
        local relation, release = cann_fit(session, trial)
        if trial and relation == toolkit.EXACT then
            return accept(session, trial)
        elseif trial and relation == toolkit.NEWER then
            trial.release = release
            local nearer = not nearest
                or util.compare(util.version(release), util.version(nearest.release)) < 0
            nearest = nearer and trial or nearest
        end
    end
    if nearest then
        accept(session, nearest)
        session:note("module.nearest", "no CANN %s here, so the newer %s is used",
            session.request.platform.release, nearest.release)
    end
end

return set_env
