-- What makes a gcc module fit: a libstdc++ that is new enough and, if possible, a release that nvcc accepts.
local tables = require("torch_env.tables")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local compiler = {}

-- Whether the libstdc++ that a search finds has the GLIBCXX that the job is known to want.
function compiler.suffices(session, trial)
    local library = session:provides(trial).libstdcxx
    return library ~= nil
        and util.compare(util.version(library.glibcxx), util.version(session.request.glibcxx)) >= 0
end

-- The newest gcc that the job's CUDA accepts, from its own headers if they are at hand.
function compiler.limit(session)
    if session.request.built_for.stack ~= "cuda" then
        return nil
    end
    local cuda = toolkit.cuda_version(session)
    for _, runtime in ipairs(session:provides().cuda) do
        if runtime.major == cuda[1] and runtime.newest_gcc and not runtime.from_system then
            return runtime.newest_gcc
        end
    end
    return (tables.get("toolkits").cuda[("%d.%d"):format(cuda[1] or 0, cuda[2] or 0)] or {}).gcc
end

-- The gcc that brought a GLIBCXX, if the module's name says that it is older.
local function too_old(module, glibcxx)
    local first = module.kind == "gcc" and not module.doubtful and tables.get("toolkits").glibcxx[glibcxx]
    return first and util.compare(module.version, util.version(first), #module.version) < 0 and first
end

function compiler.against(_, need, module)
    local first = too_old(module, need.glibcxx)
    return first and ("GLIBCXX_%s came with gcc %s"):format(need.glibcxx, first) or nil
end

-- The newest within the limit first; past it, the oldest.
function compiler.drawbacks(session, _, module)
    local major, limit = module.kind == "gcc" and module.version[1], compiler.limit(session)
    return {
        { major and 0 or 1, "another's name gives its release" },
        { limit and major and major > limit and major or 0, ("this nvcc stops at gcc %s"):format(limit) },
    }
end

-- Gateways, the likeliest to lead to a sound toolchain first.
function compiler.ranked(session, modules)
    return util.rank(modules, function(module)
        local own = compiler.drawbacks(session, nil, module)
        local key = { too_old(module, session.request.glibcxx) and 1 or 0, own[1][1], own[2][1] }
        return util.append(util.then_newest(key, module.version), { #module.name })
    end)
end

return compiler
