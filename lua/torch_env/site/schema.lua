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
        if key:lower() == "default" or (key:lower() == "mode" and not fields.mode) then
            reject(path, "is not a known key; see default=PARTITIONS:PROFILE:MODE in plugstack.conf")
        elseif not fields[key:lower()] then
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

-- A key is declared as its name, its checker, and its meaning for the manual.
local function record_of(...)
    local fields = {}
    for _, keys in ipairs({ ... }) do
        for _, key in ipairs(keys) do
            fields[key[1]] = key[2]
        end
    end
    return record(fields)
end

local profile_keys = {
    { "modules", module_list, "A list of the modules to load, in order. Without it they are searched for." },
    { "base", module_list, "A list of modules to load first, in place of the site's `base`." },
    { "source", list_of(absolute_path), [[A list of scripts to source, after the modules that are named and
        before any are searched for.]] },
    { "env", variables, "[Variables](#variables-for-jobs) to set." },
    { "default_gres", or_false(matching("^%a[%w:._,/-]*$", 'a GRES such as "gpu:1", or false')),
        [[A GRES such as `"gpu:1"`, which is added at submission to a job that asks for no accelerator. A
        partition's own value counts only if the job names that partition.]] },
    { "glibcxx", glibcxx, "The site's `glibcxx`, for this profile." },
    { "wheelhouse", absolute_path,
        "A folder of wheels. pip may install no other torch, and fixes point to it." },
    { "image", absolute_path, "An Apptainer or Singularity image, in which the job's Python runs." },
}

local whole_profile_keys = {
    { "partitions", map_of(text, record_of(profile_keys)),
        "By a partition's name, other values for these keys, except `cpu` and a release. `env` is merged." },
    { "cpu", function(value, path) return value == true or reject(path, "must be true") end,
        "`true` for a profile without accelerators." },
}
for _, stack in ipairs(platforms.stacks) do
    table.insert(whole_profile_keys, { stack, release,
        ('The release of the `%s` toolkit as a string, where the name implies none.'):format(stack) })
end

local partition_keys = {
    { "base", module_list, "A list of modules to load first, in place of the site's `base`." },
    { "modulepath", list_of(absolute_path), "A list of more folders for `MODULEPATH`." },
    { "env", variables, "More [variables](#variables-for-jobs)." },
}

local site_keys = {
    { "mode", one_of({ "enforce", "warn", "off" }), [[`"enforce"`, `"warn"` to refuse nothing, or `"off"` to
        check nothing. A job's `--torch-check` outranks it. The default is the `mode=` in plugstack.conf, else
        `"enforce"`.]] },
    { "profiles", map_of(profile_name, record_of(profile_keys, whole_profile_keys)),
        "[Profiles](#keys-of-a-profile), by name." },
    { "partitions", map_of(text, record_of(partition_keys)), "[Partitions](#keys-of-a-partition), by name." },
    { "env", variables, "[Variables](#variables-for-jobs) to set in every job that has a profile." },
    { "module_command", absolute_path, [[Lmod's `libexec/lmod`, or `modulecmd`. The default is the job's
        `LMOD_CMD` or `MODULES_CMD`, else the usual places.]] },
    { "modulepath", list_of(absolute_path), [[A list of folders to add to the job's `MODULEPATH`. A job with
        none gets the submitting shell's, else what `/etc/profile` sets.]] },
    { "base", module_list,
        "A list of modules to load first, such as a gateway that makes the others visible." },
    { "choose", callback, "A function that [replaces the search](#replacing-the-search) for modules." },
    { "glibcxx", glibcxx, [[The libstdc++ version that CUDA profiles must provide when the job's torch is not
        known, or `false`. The default is `"3.4.29"`.]] },
    { "master_addr", callback,
        "A function of the node's name and the partition, which gives `MASTER_ADDR` for `--torch-dist`." },
    { "node_facts", absolute_path,
        "The folder of the nodes' facts. Without it, jobs are judged only when they start." },
    { "shared_folders", list_of(absolute_path),
        "A list of folders that are the same on submit hosts and nodes, though no mount shows it." },
    { "job_submit_reroutes", boolean,
        "`false` if the site's `job_submit` plugin neither adds accelerators nor changes a job's nodes." },
    { "import_seconds", seconds, [[How long a job's imports are tried, before the queue and by `check`. The
        default is 10, and `false` leaves them untried.]] },
    { "severity", map_of(lower_case('a check or a group such as "library.mixed"'),
        one_of({ "error", "warning", "off" })),
        'The [severity](#severities) of a check or a group: `"error"`, `"warning"` or `"off"`.' },
    { "checks", map_of(lower_case("a name made of letters, digits and . _ -"), callback),
        "[Your own checks](#your-own-checks), by name." },
    { "help_desk", text, "A line that ends every refusal." },
    { "syslog", or_false(absolute_path), 'The socket of the log, or `false`. The default is `"/dev/log"`.' },
    { "data", map_of(data_table, function(value, path) return expect("table", "a table", value, path) end),
        "Additions to the [tables of facts](#tables-of-facts)." },
    { "topology", absolute_path,
        "For tests: an hwloc XML file to use in place of the node's own. `%n` is the node's name." },
    { "sysroot", absolute_path, "For tests: a copy of `/dev`, `/proc` and `/sys`, likewise." },
}

-- The end of docs/reference/configuration.md.
local function reference()
    local lines = {}
    local function add(heading, keys)
        util.append(lines, heading and { "", heading, "", "| Key | Meaning |", "|---|---|" } or {})
        for _, key in ipairs(keys) do
            table.insert(lines, ("| `%s` | %s |"):format(key[1], key[3]:gsub("%s+", " ")))
        end
    end
    add("## Keys", site_keys)
    add("### Keys of a partition", partition_keys)
    add("### Keys of a profile", profile_keys)
    add(nil, whole_profile_keys)
    return table.concat(lines, "\n", 2) .. "\n"
end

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
    site = record_of(site_keys), finding = finding, module_list = module_list,
    variable_value = variable_value, reject = reject, reference = reference,
}
