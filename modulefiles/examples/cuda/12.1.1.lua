-- An example: copy it into your module tree and set the root.
local root = "/apps/cuda/12.1.1"

whatis("NVIDIA CUDA toolkit " .. myModuleVersion())
setenv("CUDA_HOME", root)
prepend_path("PATH", pathJoin(root, "bin"))
prepend_path("CPATH", pathJoin(root, "include"))
-- PyTorch links libcupti, which the toolkit keeps apart.
prepend_path("LD_LIBRARY_PATH", pathJoin(root, "extras/CUPTI/lib64"))
prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib64"))
-- The stubs are for linking. On LD_LIBRARY_PATH they could hide the driver.
prepend_path("LIBRARY_PATH", pathJoin(root, "lib64/stubs"))
prepend_path("LIBRARY_PATH", pathJoin(root, "lib64"))
