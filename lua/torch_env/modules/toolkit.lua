-- What makes a module of a vendor's toolkit fit: the profile's release, else the nearest newer one of the
-- same major.
local folders = require("torch_env.modules.folders")
local guess = require("torch_env.modules.guess")
local names = require("torch_env.modules.names")
local platforms = require("torch_env.platforms")
local util = require("torch_env.util")

local toolkit = {}

local EXACT, UNSETTLED, NEWER, OLDER, OTHER = 1, 2, 3, 4, 5

-- How a release relates to the platform's. A name such as CUDA/12 or CANN-Toolkit does not settle it.
local function fit(platform, version)
    local wanted = util.version(platform.release)
    if #wanted == 0 then
        return EXACT -- any will do, as under auto for a torch_npu, which does not say what it was built for
    elseif version[1] and version[1] ~= wanted[1] then
        return OTHER
    elseif not version[2] then
        return UNSETTLED
    end
    local order = util.compare(version, wanted, platform.stack == "cuda" and 2 or #wanted)
    return order == 0 and EXACT or order > 0 and NEWER or OLDER
end

-- The start of the name of the platform's runtime library.
function toolkit.library(platform)
    if platform.stack == "cuda" then
        return "libcudart.so." .. (util.version(platform.release)[1] or "")
    end
    local declared = util.find(platforms.toolkits, function(one) return one.stack == platform.stack end)
    return declared.runtime_library
end

-- The runtime library that a search finds, as Session:provides describes it.
local function runtime(session, trial, from_anywhere)
    local platform, provided = session.request.platform, session:provides(trial)
    if platform.stack ~= "cuda" then
        return provided[platform.stack]
    end
    return util.find(provided.cuda, function(library)
        return library.major == util.version(platform.release)[1]
            and (from_anywhere or not library.from_system)
    end)
end

function toolkit.has_library(session, trial)
    return runtime(session, trial, true) ~= nil
end

-- From its name if that settles it, else from its library.
local function release_of(session, module, trial)
    local named = module.kind == session.request.platform.stack and module.version or {}
    local library = not named[2] and runtime(session, trial)
    return library and util.version(library.release or session.request.platform.release) or named
end

-- The loaded toolkit that serves the profile, its release, and whether that is the profile's.
function toolkit.in_use(session)
    local platform, loaded = session.request.platform, session:loaded_of(session.request.platform.stack)
    local words = names.words_of(platform.stack)
    -- One whose name leaves a doubt counts only if we took it.
    for _, module in ipairs(session:loaded()) do
        local may_be_one = module.kind == platform.stack
            or (not module.kind and names.has_word(module.name:match("^[^/]*"), words))
        if may_be_one and util.contains(session.context, module.name) then
            util.add(loaded, module)
        end
    end
    for _, module in ipairs(loaded) do
        local pick = util.find(session.picks, function(one) return one.module.name == module.name end)
        local version = pick and pick.release or release_of(session, module)
        local relation = fit(platform, version)
        if relation == EXACT or relation == NEWER then
            return module, version, relation == EXACT
        end
    end
end

-- Inside a job, a toolkit that the job has loaded for itself stands, whatever its release.
function toolkit.is_settled(session)
    local loaded = session:loaded_of(session.request.platform.stack)[1]
    return toolkit.in_use(session) ~= nil
        or (session.request.is_inner_step and util.contains(session.theirs, loaded))
end

function toolkit.suits_torch(session)
    return fit(session.request.platform, util.version(session.request.built_for.release)) ~= OTHER
end

-- The release that the job's other libraries should be built for.
function toolkit.cuda_version(session)
    local request = session.request
    local is_shared = request.platform.stack == "cuda" and toolkit.suits_torch(session)
    return is_shared and select(2, toolkit.in_use(session)) or util.version(request.built_for.release)
end

-- A toolkit of another release that a trial has put beside the job's. Its libraries would come first.
function toolkit.intruder(session, trial)
    local _, release = toolkit.in_use(session)
    return release and util.find(session:loaded_of(session.request.platform.stack, trial.state), function(one)
        return not session:find_loaded(one.name) and one.version[2]
            and util.compare(one.version, release, 2) ~= 0
    end)
end

-- From a module, a script or the system itself.
function toolkit.is_at_hand(session)
    return session.request.platform.stack == "cpu" or toolkit.in_use(session) ~= nil
        or toolkit.has_library(session)
end

-- The user's toolkit may go if it does not serve, and with it a cuDNN built for another CUDA.
function toolkit.make_way(session)
    local platform = session.request.platform
    local major = util.version(platform.release)[1]
    session.replaceable[platform.stack] = true
    local outgoing = session:loaded_of("cuda")[1]
    if platform.stack ~= "cuda" or not outgoing or outgoing.version[1] == major then
        return
    end
    for _, cudnn in ipairs(session:loaded_of("cudnn")) do
        local library = session:provides().cudnn[1]
        if (cudnn.cuda and cudnn.cuda[1] or library and library.cuda) ~= major then
            session.replaceable[cudnn.name] = true
            local trial = session:try_unloading({ cudnn.name })
            if trial then
                session:accept(trial)
            end
        end
    end
end

-- A library that the job lacks must come from the release that its torch was built for.
local function platform_for(session, need)
    return need.is_proven and session.request.built_for or session.request.platform
end

function toolkit.distance(session, version)
    return fit(session.request.platform, version) == NEWER and 1 + version[2] or 0
end

local function misfit(session, need, version)
    local platform = platform_for(session, need)
    local relation = fit(platform, version)
    if relation == OTHER or (relation == OLDER and not need.is_proven) then
        return (relation == OLDER and "it is older than " or "its major is not that of ") .. platform.release
    end
end

function toolkit.against(session, need, module)
    if module.kind == platform_for(session, need).stack then
        return misfit(session, need, module.version)
    end
    -- An application that merely loads a toolkit, or brings a copy beside its Python, is none.
    local own = need.is_toolkit and folders.of(guess.of_file(module.view.state, module.entry).own)
    local is_toolkit = own and not folders.has_python(own)
        and folders.holding(own, { toolkit.library(session.request.platform) })
    return own and not is_toolkit and "it is no toolkit" or nil
end

function toolkit.drawbacks(session, need, module)
    local relation = fit(platform_for(session, need), module.kind == need.kind and module.version or {})
    local nearer = "another is nearer to the release"
    return { { relation, nearer }, { relation == NEWER and module.version[2] or 0, nearer } }
end

-- One that has the library beats one that only has the name.
function toolkit.examine(session, need, trial)
    local module, platform = trial.module, session.request.platform
    if not need.is_toolkit then
        local library = not need.is_proven and runtime(session, trial)
        return library and library.release and misfit(session, need, util.version(library.release))
    end
    local name = toolkit.library(platform)
    local home = name ~= "" and folders.holding(trial.folders, { name })
    trial.release = release_of(session, module, { state = trial.state, library_dirs = { home or nil } })
    trial.is_unverified = not home
    if not home and (module.doubtful or not module.kind or fit(platform, trial.release) == UNSETTLED) then
        return "it has no " .. name
    end
    return misfit(session, need, trial.release)
end

toolkit.fit, toolkit.EXACT, toolkit.NEWER = fit, EXACT, NEWER

return toolkit
