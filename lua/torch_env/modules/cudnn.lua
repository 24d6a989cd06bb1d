-- What makes a cudnn module fit: it is built for the job's CUDA, is of the major that its torch needs, and
-- still supports the node's GPUs.
local tables = require("torch_env.tables")
local util = require("torch_env.util")

local cudnn = {}

local function needed_version(session)
    return util.version(session.request.cudnn.version)
end

function cudnn.is_wanted(session)
    return session.request.platform.stack == "cuda" and session.request.cudnn.wanted
end

-- The start of the library's name.
function cudnn.library(session)
    return "libcudnn.so." .. (needed_version(session)[1] or "")
end

local function outgrown_gpu(session, version)
    for release, oldest in pairs(tables.get("toolkits").cudnn_floors) do
        if util.compare(version, util.version(release)) >= 0 then
            session.shared.gpus = session.shared.gpus or host.gpus()
            for _, architecture in ipairs(session.shared.gpus) do
                if (tonumber(architecture:match("%d+") or "") or oldest) < oldest then
                    return ("PyTorch rejects cuDNN %s and later on %s"):format(release, architecture)
                end
            end
        end
    end
end

local function objection(session, version, built_for)
    local major, cuda = needed_version(session)[1], util.version(session.request.built_for.release)[1]
    if built_for and cuda and built_for ~= cuda then
        return ("it is built for CUDA %d"):format(built_for)
    elseif major and version[1] and version[1] ~= major then
        return ("PyTorch needs cuDNN %d"):format(major)
    end
    return outgrown_gpu(session, version)
end

local function objection_to(session, library)
    return objection(session, util.version(library.version), library.cuda)
end

-- Those that a search finds outside the system's folders.
local function libraries(session, trial)
    return util.filter(session:provides(trial).cudnn, function(library) return not library.from_system end)
end

local function serving(session, trial)
    return util.find(libraries(session, trial), function(one) return not objection_to(session, one) end)
end

-- What the files say decides; the name does only where there are none to ask.
function cudnn.in_use(session)
    local library = serving(session)
    return util.find(session:loaded_of("cudnn"), function(module)
        local built_for = module.cuda and module.cuda[1]
        if #libraries(session) > 0 then
            return library and (library.cuda or not objection(session, {}, built_for))
        end
        return not objection(session, module.version, built_for)
    end)
end

function cudnn.is_at_hand(session, trial)
    return serving(session, trial) ~= nil
        and (trial or #session:loaded_of("cudnn") == 0 or cudnn.in_use(session))
end

-- For a choice that was made on another machine.
function cudnn.is_too_new(session)
    local library = cudnn.is_wanted(session) and libraries(session)[1]
    return library and outgrown_gpu(session, util.version(library.version))
end

function cudnn.against(session, _, module)
    return module.kind == "cudnn" and objection(session, module.version) or nil
end

function cudnn.drawbacks(session, _, module)
    local needed = needed_version(session)
    local usual = (tables.get("toolkits").cuda[session.request.platform.release] or {}).cudnn
    return {
        { module.version[2] and util.compare(module.version, needed, 2) < 0 and 1 or 0,
            "it is older than the one that PyTorch was built with" },
        { (needed[1] or module.version[1] == usual) and 0 or 1,
            ("PyTorch for this CUDA usually takes cuDNN %s"):format(usual) },
    }
end

function cudnn.examine(session, _, trial)
    local library, first = serving(session, trial), libraries(session, trial)[1]
    trial.is_unproven = not (library and library.cuda or trial.module.cuda)
    return not library and first and objection_to(session, first) or nil
end

return cudnn
