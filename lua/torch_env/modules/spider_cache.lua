-- Lmod's spider cache, as an index. It only tells which modulefiles are worth reading, so one that is stale
-- or cut short costs time and nothing else.
local reading = require("torch_env.modules.reading")
local util = require("torch_env.util")

local spider_cache = {}

local LONGEST_CACHE, MOST_STEPS = 64 << 20, 100000000

local function tables_in(text, globals)
    return reading.run(text or "", globals, MOST_STEPS) and globals or {}
end

local function cache_folders(state)
    local function variable(name) return host.variable(state, name) end
    local lmod = (variable("LMOD_CMD") or ""):match("^(.*)/libexec/")
    local files = lmod and util.append({
        lmod .. "/init/lmodrc.lua", lmod .. "/../etc/lmodrc.lua", "/etc/lmodrc.lua",
        (variable("LMOD_CONFIG_DIR") or "/etc/lmod") .. "/lmodrc.lua",
    }, util.entries(variable("LMOD_RC")))
    local found = {}
    for _, file in ipairs(files or {}) do
        local rc = tables_in(reading.text(file), { i18n = tostring, require = tostring })
        for _, cache in ipairs(rc.scDescriptT or {}) do
            util.add(found, cache.dir)
        end
    end
    return found
end

local function collect(index, packages)
    for _, package in pairs(packages) do
        for name, module in pairs(package.fileT or {}) do
            local variables = {
                LD_LIBRARY_PATH = table.concat(util.sorted_keys(module.lpathA or {}), ":"),
                PATH = table.concat(util.sorted_keys(module.pathA or {}), ":"),
            }
            index.modules[#index.modules + 1] = { name = name, variables = variables }
        end
        collect(index, package.dirT or {})
    end
end

local function read(index, folder)
    local cache = tables_in(host.read(folder .. "/spiderT.lua", LONGEST_CACHE), {})
    for _, packages in pairs(cache.spiderT) do
        collect(index, type(packages) == "table" and packages or {})
    end
    for _, parents in pairs(cache.mpathMapT) do
        util.append(index.gateways, util.sorted_keys(parents))
    end
end

local known

-- { modules = { { name, variables } }, gateways = names of those that add to MODULEPATH }
function spider_cache.index(state)
    if not known then
        known = { modules = {}, gateways = {} }
        local found, places = pcall(cache_folders, state)
        for _, folder in ipairs(found and places or {}) do
            pcall(read, known, folder)
        end
    end
    return known
end

return spider_cache
