-- Huawei's matched sets of CANN and torch_npu. A torch_npu needs the torch whose version it starts with.
return {
    torch_npu = {
        ["5.1.rc1"] = { "1.8.1rc1" },
        ["5.1.rc2"] = { "1.8.1rc2" },
        ["6.0.rc1"] = { "1.8.1rc3", "1.8.1", "1.11.0rc1" },
        ["6.0.1"] = { "1.8.1", "1.11.0rc2" },
        ["6.3.rc1"] = { "1.8.1.post1", "1.11.0" },
        ["6.3.rc2"] = { "1.8.1.post2", "1.11.0.post1", "2.0.1rc1" },
        ["6.3.rc3"] = { "1.11.0.post2", "1.11.0.post3" },
        ["7.0.rc1"] = { "1.11.0.post4", "2.0.1", "2.1.0rc1" },
        ["7.0.0"] = { "1.11.0.post8", "2.0.1.post1", "2.1.0" },
        ["8.0.rc1"] = { "1.11.0.post11", "2.1.0.post4", "2.2.0" },
        ["8.0.rc2"] = { "1.11.0.post14", "2.1.0.post6", "2.2.0.post2", "2.3.1" },
        ["8.0.rc3"] = { "2.1.0.post8", "2.3.1.post2", "2.4.0" },
        ["8.0.0"] = { "2.1.0.post10", "2.3.1.post4", "2.4.0.post2" },
        ["8.1.rc1"] = { "2.1.0.post12", "2.3.1.post6", "2.4.0.post4", "2.5.1" },
        ["8.2.rc1"] = { "2.1.0.post13", "2.5.1.post1", "2.6.0" },
        ["8.3.rc1"] = { "2.1.0.post17", "2.6.0.post3", "2.7.1", "2.8.0" },
        ["8.5.0"] = { "2.6.0.post5", "2.7.1.post2", "2.8.0.post2", "2.9.0" },
        ["9.0.0"] = { "2.7.1.post4", "2.8.0.post4", "2.9.0.post2", "2.10.0.post2" },
        ["9.1.0"] = { "2.7.1.post8", "2.9.0.post6", "2.10.0.post4", "2.11.0", "2.12.0" },
        ["9.2.0"] = { "2.7.1.post11", "2.9.0.post9", "2.10.0.post7", "2.11.0.post3", "2.12.0.post3", "2.13.0",
                      "2.14.0" },
    },

    -- From this release on, torch_npu will not load where a CUDA or ROCm build of torch finds a GPU.
    needs_cpu_torch_from = "2.5.1",

    -- The last CANN whose operator compiler is known to fail under NumPy 2.
    last_without_numpy2 = "8.2",

    -- What CANN's operator compiler imports, inside the job's own Python.
    compiler_packages = { "attrs", "decorator", "numpy", "psutil", "scipy", "sympy" },
}
