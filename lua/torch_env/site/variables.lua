-- The environment that site.lua sees. A command has its user's, and the plugin's helper and the health check
-- have none, so the file is given one that is the same for all: the account's USER, LOGNAME and HOME.
-- luacheck: globals os io
local variables = {}

local getenv, execute, popen = os.getenv, os.execute, io.popen
local account

-- Looked up on first use, since it may take a call to a directory server.
local function fixed()
    account = account or host.account()
    return account
end

local function quoted(word)
    return "'" .. word:gsub("'", "'\\''") .. "'"
end

local function with_fixed_variables(start)
    return function(command, ...)
        local words = { "exec /usr/bin/env -i" }
        for name, value in pairs(fixed()) do
            words[#words + 1] = quoted(name .. "=" .. value)
        end
        return start(command and table.concat(words, " ") .. " /bin/sh -c " .. quoted(command), ...)
    end
end

function variables.fix()
    os.getenv = function(name) return fixed()[name] end
    os.execute, io.popen = with_fixed_variables(execute), with_fixed_variables(popen)
end

-- Adds the variables of the job or the command. Returns false if the file has not looked at any.
function variables.widen()
    if not account then
        return false
    end
    os.getenv = function(name) return fixed()[name] or (host.variable or getenv)(name) end
    os.execute, io.popen = execute, popen
    return true
end

return variables
