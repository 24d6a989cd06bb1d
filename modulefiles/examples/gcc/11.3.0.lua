-- An example: copy it into your module tree and set the root.
local root = "/apps/gcc/11.3.0"

whatis("GNU compilers and C++ runtime " .. myModuleVersion())
family("compiler")
prepend_path("PATH", pathJoin(root, "bin"))
prepend_path("MANPATH", pathJoin(root, "share/man"))
prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib64"))
