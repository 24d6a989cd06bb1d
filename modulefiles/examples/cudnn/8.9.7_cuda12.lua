-- An example: copy it into your module tree and set the root. Naming the CUDA major saves a trial load.
local root = "/apps/cudnn/8.9.7_cuda12"

whatis("NVIDIA cuDNN " .. myModuleVersion())
setenv("CUDNN_ROOT", root)
prepend_path("CPATH", pathJoin(root, "include"))
prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib"))
prepend_path("LIBRARY_PATH", pathJoin(root, "lib"))
