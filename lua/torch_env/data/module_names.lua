-- How sites name modules. Letter case is ignored.
local platforms = require("torch_env.platforms")

local stems = {
    cudnn = { "cudnn", "nvidia-cudnn" },
    gcc = { "gcc", "gcccore", "gcc-native", "gcc-toolset", "gcc-libs", "gcc-runtime", "gnu" },
}
for _, toolkit in ipairs(platforms.toolkits) do
    stems[toolkit.stack] = toolkit.modules
end

return {
    -- The names that each kind of module goes by: cudnn, gcc, and each vendor's stack, such as cuda or rocm.
    stems = stems,
    -- Folders that only group modules, as in compilers/gcc/11.3.0. Under any other folder the module may be
    -- something built with gcc, as fftw/gcc/3.3.10 is, and it has to prove itself.
    categories = {
        "amd", "apps", "ascend", "compiler", "compilers", "core", "dev", "devel", "development", "gpu",
        "huawei", "lang", "languages", "lib", "libraries", "library", "libs", "numlib", "nvidia", "system",
        "toolchain", "toolkit", "toolkits", "tools",
    },
    -- Words that may follow the stem without making it another package, as in cuda12.1/toolkit/12.1.1.
    qualifiers = { "default", "latest", "toolkit" },
}
