-- An example to copy to /etc/torch-env/site.lua. Every key is optional, and so is the file.
-- It is read afresh by each job. `torch-env list` shows any mistake in it.
return {
    -- Start with "warn": jobs are told what is wrong, and none is refused.
    mode = "warn",

    profiles = {
        -- No modules named: they are found by rule.
        cu121 = {},

        -- cu118 = {
        --     default_gres = "gpu:1",
        --     modules = { "gcc/11.3.0", "cuda/11.8.0", "cudnn/8.7.0_cuda11" },
        --     env = { NCCL_SOCKET_IFNAME = "ib0" },
        --     partitions = { h100 = { base = { "arch/h100" } } },
        -- },
    },
}
