-- Loads site.lua and holds the result for the other rules. Every mistake is raised as "FILE:LINE: what".
local schema = require("torch_env.site.schema")
local source = require("torch_env.site.source")
local variables = require("torch_env.site.variables")
local tables = require("torch_env.tables")
local platforms = require("torch_env.platforms")
local util = require("torch_env.util")

local config = { site = {} }
local path, text

local ENOENT = 2

local function raise(line, message)
    error(("%s:%s: %s"):format(path, line, message), 0)
end

-- Lua shortens long file names in its messages, so the chunk has a short name that is swapped afterwards.
local CHUNK = "site.lua"

local function raise_lua_error(problem, fallback_line)
    local line, message = tostring(problem):match("^" .. CHUNK .. ":(%d+): (.*)")
    raise(line or fallback_line, message or tostring(problem))
end

-- Runs the site's code, blaming the line of site.lua that was running if it fails.
local function run(code, ...)
    local line = 1
    local ok, value = xpcall(code, function(problem)
        for level = 1, 200 do
            local frame = debug.getinfo(level, "Sl")
            if frame and frame.source == "=" .. CHUNK then
                line = frame.currentline
                break
            end
        end
        return problem
    end, ...)
    return ok and { value } or raise_lua_error(value, line)
end

local function checked(check, value, keys)
    local ok, result = pcall(check, value, keys)
    if not ok and type(result) == "table" then
        local name = table.concat(result.path, "."):gsub("%.(%d+)$", "[%1]")
        local subject = name == "" and "what it returns" or name
        raise(source.line_of(text, result.path), subject .. " " .. result.message)
    end
    return ok and result or error(result, 0)
end

local function check_platforms(site)
    for _, name in ipairs(util.sorted_keys(site.profiles or {})) do
        local stated = platforms.stated_in(site.profiles[name])
        if #stated > 1 then
            schema.reject({ "profiles", name },
                ("states more than one of %s and cpu"):format(table.concat(platforms.stacks, ", ")))
        elseif #stated == 0 and not platforms.implied_by(name) then
            local others = table.concat(platforms.stacks, ", ", 2)
            schema.reject({ "profiles", name },
                ('must state its platform: cuda = "12.1", %s or cpu = true'):format(others))
        end
    end
    return site
end

local function unless_late(ok, ...)
    if not ok and host.is_late() then
        error((...), 0)
    end
    return ok, ...
end

-- Lua's ways to catch an error, which must not catch the end of the site's time.
local catchers = {
    pcall = function(...) return unless_late(pcall(...)) end,
    xpcall = function(code, handler, ...)
        return unless_late(xpcall(code, function(problem)
            return host.is_late() and problem or handler(problem)
        end, ...))
    end,
    coroutine = setmetatable({ resume = function(...) return unless_late(coroutine.resume(...)) end },
        { __index = coroutine }),
}

-- An unknown global is nearly always a word that lost its quotes; as nil it would be silently ignored.
local function site_globals()
    return setmetatable({}, {
        __index = function(_, name)
            return catchers[name] or _G[name]
                or error(("%s is not defined; are its quotes missing?"):format(name), 2)
        end,
    })
end

local function evaluate()
    local globals = site_globals()
    local chunk, syntax_error = load(text, "=" .. CHUNK, "t", globals)
    local value = run(chunk or raise_lua_error(syntax_error, 1))[1]
    if value == nil and next(globals) then
        local first = util.sorted_keys(globals)[1]
        raise(source.line_of(text, { first }), "the file must return its settings: return { ... }")
    end
    return checked(check_platforms, checked(schema.site, value or {}, {}))
end

-- Returns the settings that are plain values. A missing file is an empty one.
function config.load(file)
    path = file
    local bytes, problem, code = util.read(path)
    if not bytes then
        return code == ENOENT and {} or error(problem, 0)
    end
    text = source.decode(bytes) or error(path .. ": its UTF-16 is damaged; save it as UTF-8", 0)
    variables.fix()
    local ok, result = pcall(evaluate)
    -- A file that cannot do without another variable works for whoever has it.
    config.site = ok and result or variables.widen() and evaluate() or error(result, 0)
    for name, additions in pairs(config.site.data or {}) do
        checked(function() return tables.extend(name, additions) or true end)
    end
    local site = config.site
    return {
        mode = site.mode, topology = site.topology, sysroot = site.sysroot, node_facts = site.node_facts,
        shared_folders = site.shared_folders, job_submit_reroutes = site.job_submit_reroutes,
        severity = site.severity, checks = util.sorted_keys(site.checks or {}), help_desk = site.help_desk,
        syslog = site.syslog,
    }
end

-- What the site's check of that name has against the job, or nil.
function config.check(name, job)
    local answer = run(config.site.checks[name], job)[1]
    return answer and checked(schema.finding, answer, { "checks", name }) or nil
end

-- The modules that the site's own rule picks, or nil if it has none or leaves this job to ours.
function config.choose(job)
    local modules = config.site.choose and run(config.site.choose, job)[1]
    return modules and checked(schema.module_list, modules, { "choose" })
end

-- A value of `env` for this job, or nil if its function gives none.
function config.variable(name, value, job)
    if type(value) == "function" then
        job.user, job.home = os.getenv("USER"), os.getenv("HOME")
        value = run(value, job)[1]
    end
    return value and checked(schema.variable_value, value, { "env", name }) or nil
end

-- How long a job's imports may be tried for.
function config.import_seconds()
    return config.site.import_seconds or 10
end

function config.master_addr(node, partition)
    local address = config.site.master_addr and run(config.site.master_addr, node, partition)[1] or node
    if type(address) ~= "string" or not address:match("^[%w._:-]+$") then
        raise(source.line_of(text, { "master_addr" }), "master_addr must return a host name or an address")
    end
    return address
end

return config
