-- Reads modulefiles and rc files, in Lua or Tcl, without the module system and with no means to act. Each
-- command of the file becomes a call of the function of that name, as Lmod spells it, in `commands`.
local util = require("torch_env.util")

local reading = {}

local LONGEST_FILE, MOST_STEPS = 1 << 20, 2000000
local ENDLESS = "it has a loop that does not end"

-- These leave the variables alone.
local HARMLESS = {}
for name in ([[help whatis module_whatis add_property remove_property extensions complete print puts proc
    global set_alias unset_alias set_shell_function unset_shell_function LmodMessage unsetenv remove_path
    module_version module_alias require_fullname]]):gmatch("%S+") do
    HARMLESS[name] = function() end
end

local function join_path(...)
    return (table.concat(util.filter({ ... }, function(part) return part ~= "" end), "/"):gsub("//+", "/"))
end

local function copy_of(library)
    return setmetatable({}, { __index = library })
end

-- Runs Lua code with only `globals`, for a bounded number of steps. Gives nil and the error if it fails.
function reading.run(text, globals, steps)
    local chunk, problem = load(text, "=file", "t", globals)
    host.note_progress()
    if not chunk then
        return nil, problem
    end
    local thread = coroutine.create(chunk)
    debug.sethook(thread, function() error(ENDLESS, 0) end, "", steps)
    local ended, problem_of_run = coroutine.resume(thread)
    host.note_progress()
    return ended, problem_of_run
end

local function read_lua(text, commands, outcome)
    local unknown = {}
    local function doubt()
        outcome.is_unsure = true
        return unknown
    end
    setmetatable(unknown, { __index = doubt, __call = doubt, __concat = function() return "?" end })
    local given = {
        string = copy_of(string), table = copy_of(table), math = copy_of(math), pathJoin = join_path,
        pairs = pairs, ipairs = ipairs, tostring = tostring, tonumber = tonumber, type = type,
        os = setmetatable({ getenv = commands.getenv }, { __index = doubt }),
    }
    local globals = setmetatable({}, {
        __index = function(_, name) return commands[name] or given[name] or HARMLESS[name] or doubt() end,
    })
    local ended, problem = reading.run(text, globals, MOST_STEPS)
    if not ended then
        outcome.is_endless = problem == ENDLESS and not outcome.is_unsure
        outcome.problem = outcome.is_endless and ENDLESS or outcome.problem
        outcome.is_unsure = outcome.is_unsure or not outcome.problem
    end
end

-- The commands of a Tcl script, each a list of words as they are written.
local function tcl_commands(script)
    local all, words, at = {}, {}, 1
    while at <= #script + 1 do
        at = script:match("^[ \t\r]*()", at)
        local letter, last = script:sub(at, at), at
        if letter == "" or letter == "\n" or letter == ";" then
            all[#all + 1], words = #words > 0 and words or nil, {}
        elseif letter == "#" and #words == 0 then
            last = script:match("^[^\n]*()", at) - 1
        else
            last = script:match("^%b{}()", at) or script:match('^"[^"]*"()', at)
            if not last then
                last = at
                repeat
                    last = script:match("^%b[]()", last) or script:match("^.[^%s;%[]*()", last)
                until not script:match("^[^%s;]", last)
            end
            last = last - 1
            words[#words + 1] = script:sub(at, last)
        end
        at = last + 1
    end
    return all
end

local CONDITIONS = { conflict = true, prereq = true }
local TCL_MODULE = { load = "load", add = "load", ["try-load"] = "try_load" }

local function without_options(words)
    local arguments = {}
    for index = 2, #words do
        local is_option = words[index]:match("^%-%-?%a")
            or util.contains({ "-d", "--delim" }, words[index - 1])
        arguments[#arguments + 1] = not is_option and words[index] or nil
    end
    return arguments
end

local function never_ends(loop)
    return util.contains({ "1", "{1}", "true", "{true}" }, loop[2])
        and not util.any({ "break", "return", "exit", "error" }, function(way) return loop[3]:find(way) end)
end

local function read_tcl(text, commands, outcome)
    local variables = {}
    local function doubt()
        outcome.is_unsure = true
        return "?"
    end
    local function variable(name, key)
        return (name == "env" and commands.getenv(key) or variables[name]) or doubt()
    end
    local function value(word)
        if word:match("^%b{}$") then
            return word:sub(2, -2)
        end
        word = (word:match('^"(.*)"$') or word):gsub("%b[]", function(call)
            local words = tcl_commands(call:sub(2, -2))[1] or {}
            if words[1] == "file" and words[2] == "join" then
                return table.concat(util.map({ table.unpack(words, 3) }, value), "/")
            end
            return doubt()
        end)
        word = word:gsub("%$:*(env)%(([%w_]+)%)", variable):gsub("%${([%w_]+)}", variable)
        return (word:gsub("%$([%w_]+)", variable))
    end
    local function run(script, is_conditional)
        for _, words in ipairs(tcl_commands(script)) do
            local name = words[1]:gsub("%-", "_")
            if name == "while" and not is_conditional and never_ends(words) then
                outcome.is_endless, outcome.problem = true, ENDLESS
            elseif name == "if" then
                -- To load what is not loaded yet needs no test.
                local is_guard = #words == 3 and words[2]:match("^{%s*!%s*%[%s*is%-loaded[^%]]*%]%s*}$")
                outcome.is_unsure = outcome.is_unsure or not is_guard
                run((words[words[3] == "then" and 4 or 3] or ""):sub(2, -2), not is_guard)
            elseif not HARMLESS[name] then
                local given = util.map(without_options(words), value)
                if name == "module" and given[1] == "use" then
                    name, given[1] = "prepend_path", "MODULEPATH"
                elseif name == "module" then
                    name = TCL_MODULE[table.remove(given, 1) or ""] or name
                end
                if name == "set" then
                    variables[given[1] or ""] = given[2]
                elseif commands[name] and not (is_conditional and CONDITIONS[name]) then
                    commands[name](table.unpack(given))
                else
                    doubt()
                end
            end
        end
    end
    if not pcall(run, (text:gsub("\\\r?\n", " "))) then
        doubt()
    end
end

local texts = {}

-- Empty if it cannot be read.
function reading.text(file)
    host.note_progress()
    texts[file] = texts[file] or host.read(file, LONGEST_FILE) or ""
    return texts[file]
end

-- Gives { is_unsure, problem, is_endless }: whether we could not follow it all, and why it cannot load.
function reading.read(file, commands, outcome)
    local text = reading.text(file)
    outcome = outcome or {}
    if file:match("%.lua$") then
        read_lua(text, commands, outcome)
    else
        outcome.is_unsure = outcome.is_unsure or not text:match("^#%%Module")
        read_tcl(text, commands, outcome)
    end
    return outcome
end

return reading
