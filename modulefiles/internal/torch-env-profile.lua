-- Loaded by torch-env beside a job's profile. While the profile's modules are loaded it does nothing. Being
-- sticky, it is loaded again after `module purge`, and then puts their paths and variables back.
whatis("Keeps a --torch-env profile's paths through module purge")
add_property("lmod", "sticky")

local function entries(variable)
    return (os.getenv(variable) or ""):gmatch("[^:]+")
end

local purged = false
if mode() == "unload" then
    purged = os.getenv("_TORCH_ENV_PURGED") ~= nil
else
    for name in entries("_TORCH_ENV_MODULES") do
        purged = purged or not isloaded(name)
    end
end

if purged then
    for name in entries("_TORCH_ENV_PATHS") do
        prepend_path(name, os.getenv("_TORCH_ENV_KEEP_" .. name))
    end
    for name in entries("_TORCH_ENV_VALUES") do
        setenv(name, os.getenv("_TORCH_ENV_KEEP_" .. name) or "")
    end
    setenv("_TORCH_ENV_PURGED", "1")
end
