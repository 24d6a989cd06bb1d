-- Chooses and loads a profile's modules. The host calls run(); see prolog/profile/trials.hpp for its side.
local compiler = require("torch_env.modules.compiler")
local config = require("torch_env.site.config")
local cudnn = require("torch_env.modules.cudnn")
local names = require("torch_env.modules.names")
local pinned = require("torch_env.modules.pinned")
local Session = require("torch_env.modules.session")
local set_env = require("torch_env.modules.set_env")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local choose = {}

local function names_of(modules)
    local list = {}
    for i, module in ipairs(modules) do
        list[i] = module.name
    end
    return list
end

local function cuda_version(session)
    return select(2, toolkit.in_use(session)) or util.version(session.request.platform.release)
end

-- On most sites the names settle everything. Then one run of the module command does, where finding out
-- module by module takes three. The guess is kept only if the files bear it out.
local function guess_from_names(session)
    local stack = session.request.platform.stack
    local first = toolkit.candidates(session)[1]
    if not first or not toolkit.is_exact(session, first) or #session:loaded_of(stack) > 0 then
        return
    end
    local limit = compiler.limit(session, first.version)
    local gcc = compiler.is_needed(session) and compiler.candidates(session, limit)[1]
    local dnn = cudnn.is_wanted(session) and cudnn.candidates(session, first.version)[1]
    if gcc and (gcc.doubtful or session:rival(gcc) or (limit and (gcc.version[1] or math.huge) > limit)) then
        gcc = nil
    end
    if dnn and (dnn.doubtful or session:rival(dnn)) then
        dnn = nil
    end
    local guessed = util.filter({ gcc or false, first, dnn or false }, function(module) return module end)
    local trial = session:try_all("load", names_of(guessed))
    if not trial then
        return
    end
    local provided = session:provides(trial)
    local toolkit_serves = toolkit.locator(session.request.platform)(provided)
        and session:find_loaded(first.name, trial.state)
    local gcc_serves = not gcc
        or (not compiler.is_needed(session, trial) and compiler.limit(session, first.version, trial) == limit)
    local dnn_library = dnn and cudnn.locator(session)(provided)
    local cudnn_serves = not dnn or (dnn_library and (dnn_library.cuda or dnn.cuda))
    if toolkit_serves and gcc_serves and cudnn_serves then
        session:accept(trial)
    end
end

local function default_rule(session)
    local stack = session.request.platform.stack
    if stack ~= "cpu" then
        guess_from_names(session)
        toolkit.ensure(session)
    end
    if stack == "cann" and not toolkit.in_use(session) then
        set_env.ensure_cann(session)
    end
    compiler.ensure_for_packages(session, cuda_version(session))
    compiler.ensure(session, cuda_version(session))
    cudnn.ensure(session, cuda_version(session))
    if session.request.glibcxx and compiler.is_needed(session) and #session.failures == 0 then
        compiler.ensure(session, cuda_version(session)) -- a cuDNN may have brought an older compiler along
    end
end

local function add_cures(session)
    for _, name in ipairs(session.request.cures) do
        local module = names.parse(name)
        local trial = not session:find_loaded(name) and session:try(module)
        if trial then
            session:accept(trial)
            local limit = module.kind == "gcc" and compiler.limit(session, cuda_version(session))
            if limit and not trial.obstacle and (module.version[1] or 0) > limit then
                session:note("module.compiler", "PyTorch needs %s, though this nvcc stops at gcc %d",
                    name, limit)
            end
        end
    end
end

local function site_rule(session)
    local request = session.request
    return config.site.choose and config.choose({
        profile = request.name,
        stack = request.platform.stack,
        release = request.platform.release,
        partition = request.partition,
        glibcxx = request.glibcxx,
        cudnn = request.cudnn.wanted and (request.cudnn.version or true),
        loaded = names_of(session:loaded()),
        available = names_of(host.available(session.state)),
    })
end

-- What an outer step loaded for another profile is not the user's, and goes first. So do the paths that the
-- guard put back after a purge, since the modules themselves are about to return.
local function retire_earlier_profile(session)
    local request = session.request
    local outgoing = { request.guard.active and request.guard.name or nil }
    for _, name in ipairs(request.retire and request.ours or {}) do
        if session:find_loaded(name) then
            table.insert(outgoing, 1, name)
        end
    end
    local trial = #outgoing > 0 and session:try_all("unload", outgoing)
    if trial then
        session:accept(trial)
    end
end

local function describe_changes(session)
    local now = session:loaded()
    for _, theirs in ipairs(session.theirs) do
        local successor = util.filter(now, function(module)
            return module.short == theirs.short or (module.kind and module.kind == theirs.kind)
        end)[1]
        if not session:find_loaded(theirs.name) then
            session:note("module.swapped", successor and "swapped your %s for %s" or "unloaded your %s",
                theirs.name, successor and successor.name)
        end
    end
end

local function note_newer_toolkit(session, start)
    local module, _, exact = toolkit.in_use(session)
    if module and not exact and not util.contains(start, module.name) then
        session:note("module.nearest", "no %s %s here, so the newer %s is used",
            session.request.platform.stack, session.request.platform.release, module.name)
    end
end

local function outcome(session, start)
    local request = session.request
    local result = { notes = session.notes, failures = session.failures, library_dirs = session.library_dirs }
    result.modules, result.ours, result.unseen = {}, {}, session.unseen
    local theirs, relied_on_theirs = names_of(session.theirs), false
    for _, module in ipairs(session:loaded()) do
        if not util.contains(theirs, module.name) then
            table.insert(result.ours, module.name)
            table.insert(result.modules, module.name)
        elseif util.contains(session.context, module.name) then
            table.insert(result.modules, module.name)
            relied_on_theirs = true
        end
    end
    util.append(result.ours, session.scripts or {})
    result.scripts = session.scripts or {}
    local settled = not request.retire and not request.guard.active and #start == #session:loaded()
        and util.contains(session:entries("LOADEDMODULES", request.state), request.guard.name)
    if request.guard.wanted and #result.modules > 0 and not settled then
        if not util.contains(session:entries("LOADEDMODULES"), request.guard.name) then
            session.state = session:load({}) or session.state
        end
        -- The guard needs to know what each module does, also those that were loaded before we came.
        result.effect = { from = session.baseline, to = session.state }
        local inherited = util.filter(start, function(name) return util.contains(result.ours, name) end)
        if relied_on_theirs or #inherited > 0 then
            local alone, purged = session:alone(result.modules, true)
            result.effect = alone and { from = purged, to = alone } or result.effect
        end
    end
    result.state = session.state
    return result
end

function choose.run(request)
    local session = Session.new(request)
    retire_earlier_profile(session)
    session.baseline = session.state
    local start = names_of(session:loaded())
    local list = request.modules
    if list then
        list = util.append(util.append({}, request.base), list)
    else
        pinned.load(session, request.base)
        list = site_rule(session)
    end
    if list then
        pinned.load(session, list)
    end
    set_env.source_all(session, request.source)
    if not list then
        default_rule(session)
        add_cures(session)
        note_newer_toolkit(session, start)
    end
    describe_changes(session)
    local result = outcome(session, start)
    result.is_pinned = list ~= nil
    result.has_toolkit = result.is_pinned or toolkit.is_at_hand(session)
    return result
end

-- Visible modules of a kind that a fix could suggest, the likeliest first.
function choose.suggestions(request, kind)
    local session = Session.new(request)
    local version = util.version(request.platform.release)
    if kind == "gcc" then
        return names_of(compiler.candidates(session, compiler.limit(session, version)))
    end
    return names_of(kind == "cudnn" and cudnn.candidates(session, version) or toolkit.candidates(session))
end

-- Loads modules as a user would: { state, command }, or nil.
function choose.load_as_user(request, list)
    local session, commands = Session.new(request), {}
    for _, name in ipairs(list) do
        local rival = session:rival(names.parse(name))
        local command = rival and { "swap", rival.name, name } or { "load", name }
        session.state = session:run(session.state, command, { name })
        if not session.state then
            return nil
        end
        commands[#commands + 1] = command
    end
    return { state = session.state, commands = commands, unseen = session.unseen }
end

-- `modules` has { name, file } for every module of a kind we know, also behind the base and behind compilers.
function choose.survey(request)
    local session = Session.new(request)
    pinned.load(session, request.base)
    local modules = host.available(session.state, names.all_stems())
    for _, gcc in ipairs(compiler.gateways(session)) do
        local state = session:load({ gcc.name })
        util.append(modules, state and host.available(state, names.all_stems()) or {})
    end
    return { modules = modules, unseen = session.unseen }
end

return choose
