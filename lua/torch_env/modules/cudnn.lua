-- The cudnn module: one built for the profile's CUDA, of the major that this torch needs.
local tables = require("torch_env.tables")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local cudnn = {}

local function cuda_major(session)
    return util.version(session.request.platform.release)[1]
end

local function needed_version(session)
    return util.version(session.request.cudnn.version)
end

function cudnn.is_wanted(session)
    return session.request.platform.stack == "cuda" and session.request.cudnn.wanted
end

local function contradicts(session, version, built_for)
    local major = needed_version(session)[1]
    return (built_for and built_for ~= cuda_major(session)) or (major and version[1] and version[1] ~= major)
end

function cudnn.locator(session)
    return function(provided)
        return util.filter(provided.cudnn, function(library)
            return not library.from_system
                and not contradicts(session, util.version(library.version), library.cuda)
        end)[1]
    end
end

-- What the files say decides; the name does only where there are none to ask.
local function serves(session, module, trial)
    local provided = session:provides(trial)
    if #util.filter(provided.cudnn, function(library) return not library.from_system end) > 0 then
        local library = cudnn.locator(session)(provided)
        local name_contradicts = contradicts(session, {}, module.cuda and module.cuda[1])
        return library and (library.cuda or not name_contradicts), library
    end
    return not module.doubtful and not contradicts(session, module.version, module.cuda and module.cuda[1])
end

function cudnn.in_use(session, trial)
    return util.filter(session:loaded_of("cudnn", trial and trial.state), function(module)
        return serves(session, module, trial)
    end)[1]
end

function cudnn.candidates(session, cuda_version)
    local needed = needed_version(session)
    local usual = (tables.get("toolkits").cuda[session.request.platform.release] or {}).cudnn
    return util.rank(util.filter(session:available("cudnn"), function(module)
        return not contradicts(session, module.version, module.cuda and module.cuda[1])
    end), function(module)
        local for_another_minor = module.cuda and module.cuda[2] and module.cuda[2] ~= cuda_version[2]
        return util.then_newest({
            module.doubtful and 1 or 0,
            module.version[2] and util.compare(module.version, needed, 2) < 0 and 1 or 0,
            (needed[1] or module.version[1] == usual) and 0 or 1,
            for_another_minor and 2 or module.cuda and 0 or 1,
        }, module.version)
    end)
end

-- The first candidate that proves itself, else the first that nothing speaks against.
local function best_trial(session, cuda_version)
    local had_toolkit, unproven = toolkit.in_use(session), nil
    for _, module in ipairs(cudnn.candidates(session, cuda_version)) do
        local trial = not session:find_loaded(module.name) and session:try(module, cudnn.locator(session))
        -- It may load a CUDA of its own.
        if trial and (toolkit.in_use(session, trial) or not had_toolkit) then
            local fits, library = serves(session, module, trial)
            if fits and library and (library.cuda or module.cuda) then
                return trial
            end
            unproven = unproven or fits and trial
        end
    end
    return unproven
end

function cudnn.ensure(session, cuda_version)
    if not cudnn.is_wanted(session) then
        return
    end
    local current = cudnn.in_use(session)
    if current then
        return session:keep(current)
    end
    session.replaceable.cudnn = true
    local earlier_failures = #session.failures
    local trial = best_trial(session, cuda_version)
    if trial then
        session:accept(trial)
        session.failures = { table.unpack(session.failures, 1, earlier_failures) }
    end
end

return cudnn
