-- Gives a login shell the modules that --torch-env=NAME gives a job. NAME is this file's name: to offer
-- another profile, link to this file under that name.
local profile = myModuleVersion()
whatis("The modules of the torch-env profile " .. profile)

local function quoted(word)
    return "'" .. word:gsub("'", "'\\''") .. "'"
end

-- Unloading must undo what was loaded then, whatever the profile would resolve to now.
local record = "_TORCH_ENV_SHELL_MODULES"
local modules = mode() == "unload" and os.getenv(record) or ""

if mode() == "load" then
    local prefix = myFileName():match("^(.*)/share/torch%-env/modulefiles/")
    local program = prefix and pathJoin(prefix, "bin/torch-env") or "torch-env"
    local command = "_TORCH_ENV_WILL_LOAD=1 %s resolve %s && echo resolved"
    local answer = subprocess(command:format(quoted(program), quoted(profile)))
    if not answer:match("resolved%s*$") then
        LmodError("torch-env could not resolve the profile " .. profile)
    end
    modules = answer:gsub("resolved%s*$", ""):gsub("%s+", ":")
end

for name in modules:gmatch("[^:]+") do
    depends_on(name)
end
setenv(record, modules)
