-- What a module's name says about it.
local platforms = require("torch_env.platforms")
local tables = require("torch_env.tables")
local util = require("torch_env.util")

local names = {}

-- cudnn comes first because its names mention cuda, and gcc last because all of them may mention gcc.
local KINDS = util.append(util.append({ "cudnn" }, platforms.stacks), { "gcc" })

-- What follows the stem in one part of a name: "" for cuda, "12.1" for cuda12.1 and cuda-12.1; else nil.
local function after_stem(part, kind)
    for _, stem in ipairs(tables.get("module_names").stems[kind]) do
        local rest = part:sub(1, #stem) == stem:lower() and part:sub(#stem + 1)
        if rest and util.contains(tables.get("module_names").qualifiers, rest:match("^[-_](.*)")) then
            return ""
        elseif rest == "" or (rest and rest:match("^[-_]?v?%d")) then
            return (rest:gsub("^[-_]", ""))
        end
    end
end

-- The CUDA release in a cuDNN's name: cuda12.x, CUDA-12.1.1, cu12, Spack's 8.9.7.29-12-gcc, or 12.1-v8.9.
local function split_cudnn_tag(tail)
    local tag, version = tail:match("^(1%d%.[%d.x]+)[-_/]v?([5-9]%..*)")
    if tag then
        return tag, version
    end
    for _, pattern in ipairs({ "cuda[-_]?v?(%d[%d.]*)x?", "%f[%a]cu[-_]?(1%d)%d?" }) do
        tag = tail:match(pattern)
        if tag then
            return tag, (tail:gsub(pattern, ""):gsub("^[-_/]+", ""))
        end
    end
    return tail:match("^[%d.]+[-_](1%d[%d.]*)%f[^%w]"), tail
end

local function describe(kind, parts, index, rest)
    local known = tables.get("module_names")
    local module = { kind = kind }
    for i = 1, index - 1 do
        module.doubtful = module.doubtful or not util.contains(known.categories, parts[i])
    end
    local tail = { rest ~= "" and rest or nil }
    for i = index + 1, #parts do
        if not util.contains(known.qualifiers, parts[i]) then
            if i < #parts and parts[i]:match("^%a[%a_-]+$") and not after_stem(parts[i], "cuda") then
                return nil -- another package, filed under this one
            end
            tail[#tail + 1] = parts[i]
        end
    end
    module.release = table.concat(tail, "/")
    if kind == "cudnn" then
        local tag
        tag, module.release = split_cudnn_tag(module.release)
        module.cuda = tag and util.version(tag)
    elseif #tail > 1 and util.compare(util.version(tail[#tail]), util.version(tail[1]), 1) == 0 then
        module.release = tail[#tail] -- cuda12.1/toolkit/12.1.1
    end
    module.version = util.version(module.release)
    return module
end

local function parse(name)
    local parts = {}
    for part in name:lower():gmatch("[^/]+") do
        parts[#parts + 1] = part:gsub("^%.", "")
    end
    local module
    for _, kind in ipairs(KINDS) do
        for index, part in ipairs(parts) do
            local rest = not module and after_stem(part, kind)
            -- In openmpi/cuda-12.1 and gcc/11.3/cuda-12.1, cuda is how the package was built.
            local in_category = rest and util.contains(tables.get("module_names").categories, parts[1])
            if rest and (index == 1 or rest == "" or in_category) then
                module = describe(kind, parts, index, rest)
            end
        end
    end
    module = module or { version = util.version(parts[#parts]) }
    if not module.kind then
        local tag = name:lower():match("cuda[-_]?v?(1%d[%d.]*)")
            or name:lower():match("%f[%a]cu[-_]?(1%d)%d?%f[%D]")
        module.cuda = tag and util.version(tag)
    end
    module.name, module.short = name, name:match("^(.*)/") or name
    return module
end

local parsed = {}

-- { name, short, version, cuda }, and for a module of a kind we know { kind, release, doubtful } too. `cuda`
-- is the release that it was built for. One name always gives the same table.
function names.parse(name)
    parsed[name] = parsed[name] or parse(name)
    return parsed[name]
end

-- cuda and cuda/12.1 both ask for cuda/12.1.1.
function names.asks_for(request, name)
    return name == request or (name:sub(1, #request) == request
        and name:match(request:find("/") and "^[/.-]" or "^/", #request + 1) ~= nil)
end

function names.has_word(name, words)
    name = name:lower()
    return util.any(words, function(word) return name:find(word, 1, true) end)
end

-- The first part that is not a category: gnu, of compilers/gnu/10.2.0.
function names.package_of(name)
    for part in name:lower():gmatch("[^/]+") do
        if not util.contains(tables.get("module_names").categories, part) then
            return part
        end
    end
    return name
end

function names.of_kind(modules, kind)
    return util.filter(modules, function(module) return module.kind == kind end)
end

function names.is_stack(kind)
    return util.contains(platforms.stacks, kind)
end

function names.stems_of(kind)
    return util.map(tables.get("module_names").stems[kind] or {}, string.lower)
end

-- The same, and the kits that may hold one.
function names.words_of(kind)
    return util.append(names.stems_of(kind), tables.get("module_names").kits[kind] or {})
end

function names.all_stems()
    local stems = {}
    for _, kind in ipairs(KINDS) do
        util.append(stems, names.stems_of(kind))
    end
    return stems
end

return names
