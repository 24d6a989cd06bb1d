-- Lists and release numbers.
local util = {}

function util.contains(list, wanted)
    for _, item in ipairs(list) do
        if item == wanted then
            return true
        end
    end
    return false
end

function util.filter(list, keep)
    local kept = {}
    for _, item in ipairs(list) do
        if keep(item) then
            kept[#kept + 1] = item
        end
    end
    return kept
end

-- The first that passes.
function util.find(list, test)
    for _, item in ipairs(list) do
        if test(item) then
            return item
        end
    end
    return nil
end

function util.any(list, test)
    return util.find(list, test) ~= nil
end

function util.append(list, more)
    return table.move(more, 1, #more, #list + 1, list)
end

-- Appends what is not in the list yet, and says whether it did.
function util.add(list, item)
    local is_new = not util.contains(list, item)
    list[#list + 1] = is_new and item or nil
    return is_new
end

function util.map(list, change)
    local changed = {}
    for index, item in ipairs(list) do
        changed[index] = change(item)
    end
    return changed
end

function util.copy(original)
    local copy = {}
    for key, value in pairs(original) do
        copy[key] = value
    end
    return copy
end

-- Of a search path, which may be nil.
function util.entries(path)
    local entries = {}
    for entry in (path or ""):gmatch("[^:]+") do
        entries[#entries + 1] = entry
    end
    return entries
end

function util.sorted_keys(map)
    local keys = {}
    for key in pairs(map) do
        keys[#keys + 1] = key
    end
    table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
    return keys
end

-- The numbers that a text starts with: "12.1.1-gcc" gives { 12, 1, 1 }. A release candidate sorts before its
-- release, so "8.0.RC2" gives { 8, 0, -998 }.
function util.version(text)
    local numbers, rest = (text or ""):lower():match("^v?([%d.]*)(.*)")
    local parts = {}
    for number in numbers:gmatch("%d+") do
        parts[#parts + 1] = tonumber(number)
    end
    local candidate = #parts > 0 and rest:match("^[-_]?rc(%d+)")
    parts[#parts + 1] = candidate and tonumber(candidate) - 1000 or nil
    return parts
end

-- Negative, zero or positive. Missing parts count as zero, and only the first `length` are compared.
function util.compare(a, b, length)
    for i = 1, length or math.max(#a, #b) do
        if (a[i] or 0) ~= (b[i] or 0) then
            return (a[i] or 0) - (b[i] or 0)
        end
    end
    return 0
end

-- Sorts modules by the list of numbers that `key` gives for each, lowest first. Equals keep their order.
function util.rank(modules, key)
    local keys, places = {}, {}
    for place, module in ipairs(modules) do
        keys[module], places[module] = key(module), place
    end
    table.sort(modules, function(a, b)
        local order = util.compare(keys[a], keys[b])
        return order < 0 or (order == 0 and places[a] < places[b])
    end)
    return modules
end

-- Extends a ranking key so that newer versions come first.
function util.then_newest(key, version)
    for i = 1, 4 do
        key[#key + 1] = -(version[i] or 0)
    end
    return key
end

local LONGEST_FILE = 4 << 20

function util.read(path)
    local file, problem, code = io.open(path, "rb")
    if not file then
        return nil, problem, code
    end
    local text, failure = file:read(LONGEST_FILE + 1)
    file:close()
    if failure or #(text or "") > LONGEST_FILE then
        return nil, path .. ": " .. (failure or "is larger than 4 MiB")
    end
    return text or ""
end

return util
