-- The module of a vendor's toolkit: the profile's release, else the nearest newer one of the same major.
local compiler = require("torch_env.modules.compiler")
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

local function ranking_key(platform, module, version)
    local relation = fit(platform, version)
    local distance = relation == NEWER and version[2] or 0
    return util.then_newest({ module.doubtful and 1 or 0, relation, distance }, version)
end

-- Picks the platform's runtime library out of what a search finds.
function toolkit.locator(platform)
    return function(provided)
        if platform.stack ~= "cuda" then
            return provided[platform.stack]
        end
        return util.filter(provided.cuda, function(runtime)
            return runtime.major == util.version(platform.release)[1] and not runtime.from_system
        end)[1]
    end
end

local function release_of(session, module, trial)
    local library = toolkit.locator(session.request.platform)(session:provides(trial))
    if module.version[2] or not library then
        return module.version, library
    end
    return util.version(library.release or session.request.platform.release), library
end

function toolkit.candidates(session, state)
    local platform = session.request.platform
    return util.rank(util.filter(session:available(platform.stack, state), function(module)
        return fit(platform, module.version) <= NEWER
    end), function(module) return ranking_key(platform, module, module.version) end)
end

function toolkit.is_exact(session, module)
    return not module.doubtful and fit(session.request.platform, module.version) == EXACT
end

-- The loaded toolkit that serves the profile, and its release.
function toolkit.in_use(session, trial)
    local platform = session.request.platform
    for _, module in ipairs(session:loaded(trial and trial.state)) do
        local trusted = not module.doubtful or util.contains(session.context, module.name)
        if module.kind == platform.stack and trusted then
            local version = release_of(session, module, trial)
            local relation = fit(platform, version)
            if relation == EXACT or relation == NEWER then
                return module, version, relation == EXACT
            end
        end
    end
end

-- From a module, a script or the system itself.
function toolkit.is_at_hand(session)
    local platform, provided = session.request.platform, session:provides()
    local on_any_path = util.filter(provided.cuda, function(runtime)
        return platform.stack == "cuda" and runtime.major == util.version(platform.release)[1]
    end)[1]
    return platform.stack == "cpu"
        or (on_any_path or toolkit.locator(platform)(provided) or toolkit.in_use(session)) ~= nil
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
            local trial = session:try_all("unload", { cudnn.name })
            if trial then
                session:accept(trial)
            end
        end
    end
end

-- A trial of the best visible toolkit. One that has the library beats one that only has the name.
local function best_trial(session)
    local platform, best = session.request.platform, nil
    for _, module in ipairs(toolkit.candidates(session)) do
        local hope = util.append({ 0 }, ranking_key(platform, module, module.version))
        local cannot_improve = best and module.version[2] and util.compare(best.key, hope) <= 0
        if best and best.key[1] == 0 and (best.exact or cannot_improve) then
            break
        end
        local trial = session:try(module, toolkit.locator(platform))
        if trial then
            local version, library = release_of(session, module, trial)
            local relation = fit(platform, version)
            trial.key = util.append({ library and 0 or 1 }, ranking_key(platform, module, version))
            trial.exact = relation == EXACT
            local serves = (relation == EXACT or relation == NEWER) and (library or not module.doubtful)
            if serves and (not best or util.compare(trial.key, best.key) < 0) then
                best = trial
            end
        end
    end
    return best
end

-- In a hierarchy toolkits appear, and on some flat sites they load, only after a compiler.
local function best_behind_compiler(session, best)
    local origin, context, after_failure = session.state, session.context, #session.failures > 0
    for _, gcc in ipairs(compiler.gateways(session, after_failure and not best)) do
        if best and best.exact then
            break
        end
        local gateway = session:try(gcc)
        if gateway and not gateway.obstacle then
            session.state = gateway.state
            session.context = util.append(util.append({}, context), { gcc.name })
            local trial = best_trial(session)
            session.state, session.context = origin, context
            if trial and (not best or util.compare(trial.key, best.key) < 0) then
                best = trial
                table.insert(best.names, 1, gcc.name)
            end
        end
    end
    return best
end

function toolkit.ensure(session)
    local current = toolkit.in_use(session)
    if current then
        return session:keep(current)
    end
    local origin = session.state
    toolkit.make_way(session)
    local best = best_behind_compiler(session, best_trial(session))
    if best then
        session:accept(best)
        session.failures = {}
    else
        session.state, session.replaceable = origin, {}
    end
end

toolkit.fit, toolkit.EXACT, toolkit.NEWER = fit, EXACT, NEWER

return toolkit
