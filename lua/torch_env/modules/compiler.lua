-- The gcc module: one whose libstdc++ is new enough and, if possible, one that nvcc accepts.
local tables = require("torch_env.tables")
local util = require("torch_env.util")

local compiler = {}

-- Each trial costs a run of the module command.
local MOST_TRIALS = 8

-- Picks a libstdc++ that is new enough out of what a search finds.
function compiler.locator(session)
    local needed = util.version(session.request.glibcxx)
    return function(provided)
        local library = provided.libstdcxx
        return library and util.compare(util.version(library.glibcxx), needed) >= 0 and library or nil
    end
end

function compiler.is_needed(session, trial)
    return session.request.glibcxx ~= nil and not compiler.locator(session)(session:provides(trial))
end

-- The newest gcc that this CUDA release accepts, from its own headers if they are at hand.
function compiler.limit(session, cuda_version, trial)
    if session.request.platform.stack ~= "cuda" then
        return nil
    end
    for _, runtime in ipairs(session:provides(trial).cuda) do
        if runtime.major == cuda_version[1] and runtime.newest_gcc and not runtime.from_system then
            return runtime.newest_gcc
        end
    end
    return (tables.get("toolkits").cuda[("%d.%d"):format(cuda_version[1], cuda_version[2] or 0)] or {}).gcc
end

local function new_enough(session, module)
    local first = tables.get("toolkits").glibcxx[session.request.glibcxx]
    return not module.version[1] or util.compare(module.version, util.version(first)) >= 0
        or module.version[1] == util.version(first)[1] and not module.version[2]
end

-- The newest within the limit first; past it, the oldest. A full compiler comes before its bare core.
local function ranked(session, modules, limit)
    return util.rank(modules, function(module)
        local major = module.version[1]
        local too_new = limit and major and major > limit
        local unsure = module.doubtful or not major
        local key = { new_enough(session, module) and 0 or 1, unsure and 1 or 0, too_new and major or 0 }
        return util.then_newest(key, module.version)
    end)
end

function compiler.candidates(session, limit)
    return ranked(session, util.filter(session:available("gcc"), function(module)
        return new_enough(session, module)
    end), limit)
end

-- The compilers that may lead to more modules; `all` includes those that add nothing to MODULEPATH.
function compiler.gateways(session, all)
    local gateways = util.filter(session:available("gcc"), function(module)
        local text = util.read(module.file) or ""
        return not module.doubtful and not session:find_loaded(module.name)
            and (all or text:find("MODULEPATH", 1, true) or text:find("module%s+use") or text:find("inherit"))
    end)
    local limit = compiler.limit(session, util.version(session.request.platform.release))
    return { table.unpack(ranked(session, gateways, limit), 1, math.min(#gateways, MOST_TRIALS)) }
end

local function best_trial(session, limit)
    local by_name_only
    for count, module in ipairs(compiler.candidates(session, limit)) do
        local trial = count <= MOST_TRIALS and not session:find_loaded(module.name)
            and session:try(module, compiler.locator(session))
        if trial and not compiler.is_needed(session, trial) then
            return trial
        elseif trial and module.version[1] and not module.doubtful and not trial.obstacle then
            by_name_only = by_name_only or trial
        end
    end
    -- It would not help the job, so it must not cost the user their own compiler.
    return #session:loaded_of("gcc") == 0 and by_name_only or nil
end

function compiler.ensure(session, cuda_version)
    if not compiler.is_needed(session) then
        local library = session.request.glibcxx and session:provides().libstdcxx
        for _, module in ipairs(library and not library.from_system and session:loaded_of("gcc") or {}) do
            session:keep(module)
        end
        return
    end
    local limit, earlier_failures = compiler.limit(session, cuda_version), #session.failures
    local trial = best_trial(session, limit)
    if not trial then
        return
    end
    session:accept(trial)
    session.failures = { table.unpack(session.failures, 1, earlier_failures) }
    if limit and not trial.obstacle and (trial.module.version[1] or 0) > limit then
        session:note("module.compiler",
            "no gcc here has GLIBCXX_%s and suits this nvcc, which stops at gcc %d",
            session.request.glibcxx, limit)
    end
end

-- The job may never load the file that asks for more than torch does, so failing to meet it is no fault.
function compiler.ensure_for_packages(session, cuda_version)
    local request = session.request
    local of_torch, earlier_failures = request.glibcxx, #session.failures
    if not request.glibcxx_of_packages then
        return
    end
    request.glibcxx = request.glibcxx_of_packages
    local trial = compiler.is_needed(session) and best_trial(session, compiler.limit(session, cuda_version))
    if trial and not compiler.is_needed(session, trial) then
        session:accept(trial)
    end
    session.failures = { table.unpack(session.failures, 1, earlier_failures) }
    request.glibcxx = of_torch
end

return compiler
