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
    local lfs, posix = require("lfs"), require("posix")
    disarm(lfs, "link lock_dir mkdir rmdir touch")
    disarm(posix, "chmod link mkdir open rmdir syslog unlink")
    require("SitePackage")
    sandbox_registration({
        capture = query, subprocess = query, source_sh = query, execute = execute, lfs = lfs, posix = posix,
    })
    return true
end
