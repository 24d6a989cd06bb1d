-- Run by Lmod's own Lua before Lmod, through LUA_INIT, when a module command is only previewed. Modulefiles
-- still set their variables, but start nothing and write nothing, and the user's own are not evaluated. What
-- was withheld goes to standard error, in the form that prolog/profile/preview.cpp reads. This keeps
-- accidents away; it is no barrier to malice.
-- luacheck: std min, globals io os loadfile dofile package runTCLprog, read globals mode sandbox_registration

local open, remove, load_file = io.open, os.remove, loadfile
local told = open(os.getenv("_TORCH_ENV_TOLD") or "", "w") or io.stderr

local function withhold(kind, text)
    for line in (tostring(text or "") .. "\n"):gmatch("(.-)\n") do
        told:write("\n@torch-env-withheld " .. kind .. " " .. line .. "\n")
    end
    told:flush()
end

-- As is_users_own in prolog/core/ownership.hpp.
local user, owned = tonumber(os.getenv("_TORCH_ENV_USER") or 0), { [""] = false }
local site = os.getenv("_TORCH_ENV_SITE") or ""
local function is_own(file)
    local function climb(path)
        if owned[path] == nil then
            owned[path] = require("lfs").attributes(path, "uid") == user or climb(path:match("^(.*)/") or "")
        end
        return owned[path]
    end
    local real = user ~= 0 and require("posix").realpath(file) or ""
    return (site == "" or real:find(site .. "/", 1, true) ~= 1) and climb(real)
end

-- Whoever installed Lmod, or torch-env, did not write it.
local lmod_folder, our_folder = "", debug.getinfo(1, "S").source:match("^@(.*/)preview/")

-- Less their quoted strings.
local WORDS = "%s[%w%s/._+-]*"
local PLAIN_LINES = {
    "", "module_%l+%s*%([%s,]*%)", "hide_%l+%s*%(%s*%)",
    "module%-version" .. WORDS, "module%-alias" .. WORDS, "hide%-%l+" .. WORDS, "set ModulesVersion" .. WORDS,
}

-- An rc file that only names defaults, aliases and hidden versions is data. init.tcl has the same for Tcl.
local function is_plain_rc(file)
    local stream = open(file)
    local text = stream and stream:read("*a")
    if stream then
        stream:close()
    end
    for line in (text or "("):gmatch("[^\r\n]+") do
        local rest = line:gsub('"[^"\\%[$]*"', ""):gsub("'[^'\\%[$]*'", "")
        local is_plain = line:match("^%s*#") or line:match("^%s*%-%-[^%[]*$")
        for _, pattern in ipairs(PLAIN_LINES) do
            is_plain = is_plain or rest:match("^%s*" .. pattern .. "%s*$")
        end
        if not is_plain then
            return false
        end
    end
    return true
end

-- Whether a file of code must be taken for empty. Lmod also goes through loaded modules to check or to show
-- them, which changes no variable and so leaves nothing unknown.
local function skips(file)
    local is_installed = file:find(our_folder, 1, true) == 1
        or (lmod_folder ~= "" and ("@" .. file):find(lmod_folder, 1, true) == 1)
    if is_installed or not is_own(file) then
        return false
    end
    local known, doing = pcall(function() return mode() end)
    local is_rc = file:match("/%.version$") or file:match("modulerc[^/]*$")
    if is_rc and is_plain_rc(file) then
        return false
    elseif known and not is_rc and (" dependencyCk show spider "):find(" " .. doing .. " ", 1, true) then
        return true
    elseif os.getenv("_TORCH_ENV_FOR_JOB") == "1" then
        return false
    end
    withhold("own", file)
    return true
end

local function nothing() end

-- Lmod's cache and most lmodrc.lua files are tables alone. Code would need a global to do anything.
local function is_data(file)
    local chunk, set_globals = load_file(file, "t", {}), rawget(_G, "setfenv")
    return chunk and pcall(set_globals and set_globals(chunk, {}) or chunk)
end

function loadfile(file, ...)
    if file and is_own(file) and not is_data(file) and skips(file) then
        return nothing
    end
    return load_file(file, ...)
end

function dofile(file)
    return assert(loadfile(file))()
end

local function disarm(library, names)
    for name in names:gmatch("%S+") do
        if library[name] then
            library[name] = function()
                withhold("action")
                return true
            end
        end
    end
end

local function query()
    withhold("query")
    return ""
end

disarm(os, "execute remove rename")

-- Lmod checks a saved collection by the checksums of temporary files.
local temporary, tmpname, no_remove = {}, os.tmpname, os.remove
function os.tmpname()
    local path = tmpname()
    temporary[path] = true
    return path
end

function os.remove(path)
    return (temporary[path] and remove or no_remove)(path)
end

-- The Lua file that called, past Lmod's capture(), and whether a modulefile is running.
local function caller()
    local file, in_modulefile, level = nil, false, 3
    while debug.getinfo(level, "S") do
        local source = debug.getinfo(level, "S").source
        local name = source:match("^@.-([^/]*)$")
        name = name and name:gsub("%.lua$", "")
        if not source:match("^[@=]") then
            file, in_modulefile = file or "modulefile", true
        elseif name ~= "capture" then
            file = file or name and (source:find(lmod_folder, 1, true) and name or "the site's")
        end
        level = level + 1
    end
    return file or "unknown", in_modulefile
end

function io.open(path, how)
    if how and how:find("[wa+]") and not temporary[path] then
        withhold("action")
        return open("/dev/null", "w+")
    end
    local file = debug.getinfo(2, "S").source:match("([^/]*)%.lua$")
    -- Lmod evaluates what it reads of a modulefile, a .modulerc.lua and a collection.
    local is_code = file == "MT" and not is_data(path) or (path:match("%.lua$") and file ~= "ReadLmodRC")
    return open(is_code and skips(path) and "/dev/null" or path, how or "r")
end

-- Lmod's own files that run a program: for Tcl, a user's groups, a checksum, the terminal.
local OF_LMOD = " utils MT MainControl MasterControl Configuration TermWidth pager computeHashSum "

local function system_program(name)
    for folder in (os.getenv("PATH") or ""):gmatch("[^:]+") do
        if require("lfs").attributes(folder .. "/" .. name) then
            return is_own(folder .. "/" .. name) and "/usr/bin/" .. name or name
        end
    end
end

local popen = io.popen
function io.popen(command, how)
    local file, in_modulefile = caller()
    if OF_LMOD:find(" " .. file .. " ", 1, true) then
        return popen(command:gsub("^[%w_][%w_.-]*", system_program), how or "r")
    end
    withhold(in_modulefile and "query" or "hook")
    return open("/dev/null", "w+")
end

local function skip_own_tcl()
    local run = rawget(_G, "runTCLprog")
    runTCLprog = run and function(program, arguments)
        if skips(arguments:match("%S*$")) then
            return "", true
        end
        return run(program, arguments)
    end
end

local function skip_own_packages()
    local searchers = rawget(package, "searchers") or rawget(package, "loaders")
    local search = searchers[2]
    searchers[2] = function(name)
        local chunk, file = search(name)
        local is_skipped = type(chunk) == "function" and skips(debug.getinfo(chunk, "S").source:sub(2))
        return is_skipped and nothing or chunk, file
    end
end

local function execute(request)
    for _, wanted in ipairs(request.modeA or {}) do
        if wanted == mode() or wanted:lower() == "all" then
            return withhold("shell", request.cmd)
        end
    end
end

-- Lmod asks for the site's package once its sandbox for modulefiles exists, and before it reads any.
function package.preload.SitePackage()
    package.preload.SitePackage, package.loaded.SitePackage = nil, nil
    lmod_folder = debug.getinfo(3, "S").source:match("^(.*/)libexec/") or ""
    local lfs, posix = require("lfs"), require("posix")
    disarm(lfs, "link lock_dir mkdir rmdir touch")
    for _, part in ipairs({ "", ".fcntl", ".stdio", ".stdlib", ".sys.stat", ".syslog", ".unistd" }) do
        local exists, library = pcall(require, "posix" .. part)
        disarm(exists and library or {}, "chmod chown creat link mkdir mkdtemp mkfifo mkstemp open rename "
            .. "rmdir spawn syslog truncate unlink utime")
    end
    skip_own_tcl()
    skip_own_packages()
    if os.getenv("TCL_LIBRARY") == our_folder .. "preview" then
        withhold("guarded")
    end
    require("SitePackage")
    sandbox_registration({
        capture = query, subprocess = query, source_sh = query, execute = execute, lfs = lfs, posix = posix,
    })
    return true
end
