-- An example: copy it into your module tree and set the two roots. It does what CANN's set_env.sh does.
local root = "/usr/local/Ascend/ascend-toolkit/8.0.RC1"
local driver = "/usr/local/Ascend/driver"

whatis("Huawei CANN toolkit " .. myModuleVersion())
for _, variable in ipairs({ "ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "ASCEND_AICPU_PATH" }) do
    setenv(variable, root)
end
setenv("ASCEND_OPP_PATH", pathJoin(root, "opp"))
setenv("TOOLCHAIN_HOME", pathJoin(root, "toolkit"))

prepend_path("PATH", pathJoin(root, "compiler/ccec_compiler/bin"))
prepend_path("PATH", pathJoin(root, "bin"))
-- CANN's operator compiler runs inside the job's Python.
prepend_path("PYTHONPATH", pathJoin(root, "opp/built-in/op_impl/ai_core/tbe"))
prepend_path("PYTHONPATH", pathJoin(root, "python/site-packages"))

for _, folder in ipairs({ "lib64", "lib64/common", "lib64/driver" }) do
    prepend_path("LD_LIBRARY_PATH", pathJoin(driver, folder))
end
for _, folder in ipairs({ "opp/built-in/op_impl/ai_core/tbe/op_tiling", "lib64/plugin/nnengine",
                          "lib64/plugin/opskernel", "lib64" }) do
    prepend_path("LD_LIBRARY_PATH", pathJoin(root, folder))
end
