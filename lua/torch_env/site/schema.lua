-- What site.lua may hold. Each checker takes a value and its path of keys, and returns the value in its
-- plain form or raises { path, message }.
local platforms = require("torch_env.platforms")
local util = require("torch_env.util")

local function reject(path, message)
    error({ path = path, message = message })
end

local function below(path, key)
    return util.append({ table.unpack(path) }, { key })
end

local function expect(kind, description, value, path)
    if type(value) ~= kind then
        reject(path, ("must be %s, not a %s"):format(description, type(value)))
    end
    return value
end

local function text(value, path)
    if expect("string", "a string in quotes", value, path):find("\0", 1, true) then
        reject(path, "must not contain a NUL byte")
    end
    return value
end

local function matching(pattern, description)
    return function(value, path)
        return text(value, path):match(pattern)
            or reject(path, ("must be %s, not %q"):format(description, value))
    end
end

local function one_of(words)
    return function(value, path)
        local word = text(value, path):lower()
        return util.contains(words, word) and word
            or reject(path, ('must be "%s", not %q'):format(table.concat(words, '" or "'), value))
    end
end

local function or_false(check)
    return function(value, path)
        return value ~= false and check(value, path)
    end
end

local function list_of(check)
    return function(value, path)
        local list = {}
        for _, key in ipairs(util.sorted_keys(expect("table", 'a list such as { "a", "b" }', value, path))) do
            if math.type(key) ~= "integer" or key < 1 or (key > 1 and value[key - 1] == nil) then
                reject(path, 'must be a plain list such as { "a", "b" }; is a quote missing?')
            end
            list[key] = check(value[key], below(path, key))
        end
        return list
    end
end

local function map_of(check_key, check)
    return function(value, path)
        local map = {}
        for _, key in ipairs(util.sorted_keys(expect("table", "a table", value, path))) do
            if type(key) ~= "string" then
                reject(path, "must hold name = value pairs, not a list")
            end
            local name = check_key(key, below(path, key))
            if map[name] ~= nil then
                reject(below(path, key), "is given twice, in different letter case")
            end
            map[name] = check(value[key], below(path, key), name)
        end
        return map
    end
end

local function record(fields)
    local function known_key(key, path)
        if not fields[key:lower()] then
            local nearest = host.nearest(key, util.sorted_keys(fields))
            reject(path, ("is not a known key; did you mean %s?"):format(nearest))
        end
        return key:lower()
    end
    return map_of(known_key, function(value, path, name) return fields[name](value, path) end)
end

local function callback(value, path)
    return expect("function", "a function", value, path)
end

local function boolean(value, path)
    return expect("boolean", "true or false", value, path)
end

local function seconds(value, path)
    value = value ~= false and expect("number", "a number of seconds, or false", value, path) or 0
    return value >= 0 and value <= 3600 and value or reject(path, "must be from 0 to 3600 seconds")
end

local function lower_case(description)
    return function(name, path)
        return matching("^%w[%w._-]*$", description)(name, path):lower()
    end
end

local function variable_value(value, path)
    return type(value) == "number" and tostring(value) or text(value, path)
end

local variables = map_of(matching("^[%a_][%w_]*$", "a variable name"), function(value, path)
    return type(value) == "function" and value or variable_value(value, path)
end)

local function profile_name(name, path)
    name = matching("^%w[%w._+-]*$", "a name made of letters, digits and . _ + -")(name, path):lower()
    return name ~= "none" and name ~= "auto" and name or reject(path, "is a reserved name")
end

local function data_table(name, path)
    return package.searchpath("torch_env.data." .. name, package.path) and name
        or reject(path, "is not one of the tables in lua/torch_env/data")
end

local absolute_path = matching("^/.*", "an absolute path")
local module_list = list_of(matching("^[^%s%c-][^%s%c]*$", 'one module name such as "cuda/12.1.1"'))
local release = matching("^%d+%.%d+[%w.]*$", 'a release such as "12.1"')
local glibcxx = or_false(matching("^3%.4%.%d+$", 'a version such as "3.4.29", or false'))

local function profile_fields(extra)
    extra.base = module_list
    extra.modules = module_list
    extra.source = list_of(absolute_path)
    extra.env = variables
    extra.default_gres = or_false(matching("^%a[%w:._,/-]*$", 'a GRES such as "gpu:1", or false'))
    extra.glibcxx = glibcxx
    extra.wheelhouse = absolute_path
    extra.image = absolute_path
    return record(extra)
end

local profile_keys = {
    cpu = function(value, path) return value == true or reject(path, "must be true") end,
    partitions = map_of(text, profile_fields({})),
}
for _, stack in ipairs(platforms.stacks) do
    profile_keys[stack] = release
end

local site = record({
    mode = one_of({ "enforce", "warn", "off" }),
    module_command = absolute_path,
    modulepath = list_of(absolute_path),
    base = module_list,
    env = variables,
    partitions = map_of(text,
        record({ base = module_list, modulepath = list_of(absolute_path), env = variables })),
    profiles = map_of(profile_name, profile_fields(profile_keys)),
    choose = callback,
    glibcxx = glibcxx,
    master_addr = callback,
    data = map_of(data_table, function(value, path) return expect("table", "a table", value, path) end),
    node_facts = absolute_path,
    shared_folders = list_of(absolute_path),
    job_submit_reroutes = boolean,
    import_seconds = seconds,
    severity = map_of(lower_case('a check or a group such as "library.mixed"'),
        one_of({ "error", "warning", "off" })),
    checks = map_of(lower_case("a name made of letters, digits and . _ -"), callback),
    help_desk = text,
    syslog = or_false(absolute_path),
    topology = absolute_path,
    sysroot = absolute_path,
})

local finding_fields = record({ summary = text, fix = text, refuse = boolean })

-- What one of the site's checks returns when it objects.
local function finding(value, path)
    if type(value) ~= "string" and type(value) ~= "table" then
        reject(path, "must return nothing, a string or a table, not a " .. type(value))
    end
    local fields = finding_fields(type(value) == "string" and { summary = value } or value, path)
    return fields.summary and fields or reject(path, "must return a summary")
end

return {
    site = site, finding = finding, module_list = module_list, variable_value = variable_value,
    reject = reject,
}
