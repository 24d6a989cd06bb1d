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
    -- Parts of the names of modules that supply a library, where its own name is no guide. libnccl.so.2 is
    -- looked for under "nccl" with no entry here. Every other module is searched last.
    suppliers = {
        blas = { "mkl" }, cblas = { "blas", "mkl" }, iomp = { "mkl", "intel" },
        lapack = { "blas", "mkl" }, openblasp = { "openblas" }, mpi = { "mvapich" }, sci = { "libsci" },
    },
    -- Kits that may have a vendor's toolkit inside them. Their versions say nothing of its release.
    kits = { cuda = { "nvhpc", "hpc-sdk", "hpc_sdk" } },
    -- Parts of the names of modules, beside compilers and toolkits, that often add to MODULEPATH.
    gateways = { "mpi", "mvapich", "intel", "nvhpc", "stdenv", "prgenv", "stage", "stack", "modtree", "gpu" },
    -- Where libraries lie under a module's prefix when it does not put them on LD_LIBRARY_PATH.
    library_folders = {
        "lib64", "lib", "extras/CUPTI/lib64", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib",
        "lib/intel64", "mkl/latest/lib", "math_libs/lib64", "comm_libs/nccl/lib",
    },
    -- Folders that only group modules, as in compilers/gcc/11.3.0. Under any other folder the module may be
    -- something built with gcc, as fftw/gcc/3.3.10 is, and it has to prove itself.
    categories = {
        "amd", "apps", "ascend", "compiler", "compilers", "core", "dev", "devel", "development", "gpu",
        "huawei", "lang", "languages", "lib", "libraries", "library", "libs", "numlib", "nvidia", "system",
        "toolchain", "toolkit", "toolkits", "tools",
    },
    -- Words that may follow the stem without making it another package, as in cuda12.1/toolkit/12.1.1.
    qualifiers = { "default", "latest", "standalone", "toolkit" },
}
