-- The modules in one folder of a MODULEPATH, and which of them the site has hidden or forbidden.
local names = require("torch_env.modules.names")
local reading = require("torch_env.modules.reading")
local tables = require("torch_env.tables")
local util = require("torch_env.util")

local tree = {}

local listed, rules_in = {}, {}

-- { name, file, is_dotted, rc_files } for the modules whose names have one of `words`, or for all.
function tree.entries(folder, words)
    local key = folder .. ":" .. table.concat(words, ":")
    listed[key] = listed[key] or host.modules(folder, words, tables.get("module_names").categories)
    return listed[key]
end

-- The entry that the module system would load for a name such as cuda, cuda/12.1 or cuda/12.1.1.
function tree.resolve(modulepath, name)
    local function version_of(entry) return names.parse(entry.name).version end
    local best
    for _, folder in ipairs(modulepath) do
        for _, entry in ipairs(tree.entries(folder, { name:match("^[^/]*"):lower() })) do
            if entry.name == name then
                return entry
            elseif names.asks_for(name, entry.name) and not entry.is_dotted
                and (not best or util.compare(version_of(entry), version_of(best)) > 0) then
                best = entry
            end
        end
    end
    return best
end

-- A list of { name, is_forbidden }. A rule with dates or users is taken to hold.
local function rules_of(file)
    if not rules_in[file] then
        local rules = {}
        local function rule(is_forbidden)
            return function(...)
                local given = type(...) == "table" and ... or { nameA = { ... } }
                local list = given.nameA or type(given.name) == "table" and given.name or { given.name }
                for _, name in ipairs(list) do
                    rules[#rules + 1] = { name = name, is_forbidden = is_forbidden or given.kind == "hard" }
                end
            end
        end
        local hide, forbid = rule(false), rule(true)
        reading.read(file, {
            hide = hide, hide_version = hide, hide_modulefile = hide, module_hide = hide,
            forbid = forbid, module_forbid = forbid, getenv = function() end,
        })
        rules_in[file] = rules
    end
    return rules_in[file]
end

-- The rc files that speak for every folder.
function tree.global_rc_files(state)
    local function variable(name) return host.variable(state, name) end
    local places = {}
    for _, name in ipairs({ "LMOD_MODULERC", "LMOD_MODULERCFILE", "MODULERCFILE" }) do
        util.append(places, util.entries(variable(name)))
    end
    if #places == 0 then
        local etc = (variable("LMOD_CMD") or ""):match("^(.*)/[^/]*/libexec/")
        places = etc and { etc .. "/etc/rc.lua", etc .. "/etc/rc" } or { "/etc/environment-modules/rc" }
    end
    local files, home = {}, variable("HOME")
    for _, place in ipairs(places) do
        local inside = reading.text(place) == "" and host.list(place) or {}
        util.append(files, #inside == 0 and { place } or util.map(inside, function(name)
            return place .. "/" .. name
        end))
    end
    return util.append(files, home and { home .. "/.modulerc.lua", home .. "/.modulerc" } or {})
end

-- "hidden", "forbidden" or nil.
function tree.standing(entry, global_rc_files)
    local standing = entry.is_dotted and "hidden" or nil
    for _, file in ipairs(util.append(util.copy(global_rc_files), entry.rc_files)) do
        for _, rule in ipairs(rules_of(file)) do
            local name = tostring(rule.name)
            -- Beside the modulefiles, /12.1.0 is short for cuda/12.1.0.
            local beside = file:match("^(.*)/") .. name
            if name == entry.name or entry.name:sub(1, #name + 1) == name .. "/"
                or util.contains({ name, name .. ".lua", beside, beside .. ".lua" }, entry.file) then
                standing = (rule.is_forbidden or standing == "forbidden") and "forbidden" or "hidden"
            end
        end
    end
    return standing
end

return tree
