-- Profiles by name: the site's own, and those that a name such as cu121 implies.
local config = require("torch_env.site.config")
local names = require("torch_env.modules.names")
local platforms = require("torch_env.platforms")
local tables = require("torch_env.tables")
local util = require("torch_env.util")

local profiles = {}

local DEFAULT_GLIBCXX = "3.4.29"

local function site_profiles()
    return config.site.profiles or {}
end

-- Where to find modules in this partition.
function profiles.module_settings(partition)
    local site = config.site
    local variant = (site.partitions or {})[partition] or {}
    return {
        module_command = site.module_command,
        modulepath = util.append(util.append({}, variant.modulepath or {}), site.modulepath or {}),
        base = variant.base or site.base or {},
    }
end

-- The profile as it applies in this partition, or nil. `known` is false for a CUDA release we never heard of.
function profiles.find(name, partition)
    name = name:lower()
    local defined = site_profiles()[name]
    local platform = platforms.stated_in(defined or {})[1] or platforms.implied_by(name)
    if not platform then
        return nil
    end
    local profile = { name = name, platform = platform }
    profile.base = profiles.module_settings(partition).base
    profile.known = defined ~= nil or platform.stack ~= "cuda"
        or tables.get("toolkits").cuda[platform.release] ~= nil
    if platform.stack == "cuda" then
        profile.glibcxx = config.site.glibcxx == nil and DEFAULT_GLIBCXX or config.site.glibcxx
    end
    for _, layer in ipairs({ defined or {}, ((defined or {}).partitions or {})[partition] }) do
        for key, value in pairs(layer) do
            if key ~= "env" and key ~= "partitions" then
                profile[key] = value
            end
        end
    end
    return profile
end

-- The variables that the site sets for a job: { profile, partition, id, node }. The narrowest place wins.
function profiles.variables(job)
    local function in_partition(place)
        return (place.partitions or {})[job.partition] or {}
    end
    local profile, stated, values = site_profiles()[job.profile] or {}, {}, {}
    for _, place in ipairs({ config.site, in_partition(config.site), profile, in_partition(profile) }) do
        for name, value in pairs(place.env or {}) do
            stated[name] = value
        end
    end
    for name, value in pairs(stated) do
        values[name] = config.variable(name, value, job)
    end
    return values
end

-- { name, modules } for the site's profiles, then for each toolkit among the names `modules` that has none.
function profiles.list(modules, partition)
    local list, seen = {}, {}
    local function add(name, source)
        if name and not seen[name] and profiles.find(name, partition) then
            seen[name] = true
            list[#list + 1] = { name = name, toolkit = source }
        end
    end
    for _, name in ipairs(util.sorted_keys(site_profiles())) do
        add(name)
    end
    for _, stack in ipairs(platforms.stacks) do
        local toolkits = util.rank(names.of_kind(util.map(modules, names.parse), stack), function(module)
            local key = util.then_newest({ module.version[1] or 0, module.version[2] or 0 }, module.version)
            return util.append(key, { #module.name })
        end)
        for _, module in ipairs(toolkits) do
            add(not module.doubtful and platforms.profile_for(module), module.name)
        end
    end
    add("cpu")
    return list
end

-- Every name that is right even where the site has no module for it.
function profiles.standard_names()
    local standard = {}
    for _, release in ipairs(util.sorted_keys(tables.get("toolkits").cuda)) do
        standard[#standard + 1] = "cu" .. release:gsub("%.", "")
    end
    return standard
end

return profiles
