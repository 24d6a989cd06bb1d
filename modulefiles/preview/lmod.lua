-- Run by Lmod's own Lua before Lmod, through LUA_INIT, when a module command is only previewed. Modulefiles
-- still set their variables, but start nothing and write nothing. What they wanted goes to standard error, in
-- the form that prolog/profile/preview.cpp reads. This keeps accidents away; it is no barrier to malice.
-- luacheck: std min, globals io os, read globals mode sandbox_registration

local function withhold(kind, text)
    for line in (tostring(text or "") .. "\n"):gmatch("(.-)\n") do
        io.stderr:write("\n@torch-env-withheld ", kind, " ", line, "\n")
    end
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

local open = io.open
function io.open(path, how)
    if how and how:find("[wa+]") then
        withhold("action")
        return open("/dev/null", "w+")
    end
    return open(path, how or "r")
end

-- Lmod's own files that run a program: for Tcl, a user's groups, a checksum, the terminal.
local OF_LMOD = " utils MT MainControl MasterControl Configuration TermWidth pager "
local lmod_folder = ""

-- The Lua file that called Lmod's capture(), and whether a modulefile is running.
local function caller()
    local file, in_modulefile, level = nil, false, 3
    while debug.getinfo(level, "S") do
        local source = debug.getinfo(level, "S").source
        local name = source:match("^@.-([^/]*)%.lua$")
        if not source:match("^[@=]") then
            file, in_modulefile = file or "modulefile", true
        elseif name ~= "capture" then
            file = file or name and (source:find(lmod_folder, 1, true) and name or "the site's")
        end
        level = level + 1
    end
    return file or "unknown", in_modulefile
end

local popen = io.popen
function io.popen(command, how)
    local file, in_modulefile = caller()
    if OF_LMOD:find(" " .. file .. " ", 1, true) then
        return popen(command, how or "r")
    end
    withhold(in_modulefile and "query" or "hook")
    return open("/dev/null", "w+")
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
    require("SitePackage")
    sandbox_registration({
        capture = query, subprocess = query, source_sh = query, execute = execute, lfs = lfs, posix = posix,
    })
    return true
end
