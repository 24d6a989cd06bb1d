-- What choosing modules has to know before any is loaded. A toolkit's own files outrank these tables.
return {
    -- Each CUDA release: the newest gcc that its nvcc accepts, and the cuDNN PyTorch first used with it.
    cuda = {
        ["10.1"] = { gcc = 8, cudnn = 7 },
        ["10.2"] = { gcc = 8, cudnn = 7 },
        ["11.0"] = { gcc = 9, cudnn = 8 },
        ["11.1"] = { gcc = 10, cudnn = 8 },
        ["11.2"] = { gcc = 10, cudnn = 8 },
        ["11.3"] = { gcc = 10, cudnn = 8 },
        ["11.4"] = { gcc = 11, cudnn = 8 },
        ["11.5"] = { gcc = 11, cudnn = 8 },
        ["11.6"] = { gcc = 11, cudnn = 8 },
        ["11.7"] = { gcc = 11, cudnn = 8 },
        ["11.8"] = { gcc = 11, cudnn = 8 },
        ["12.0"] = { gcc = 12, cudnn = 8 },
        ["12.1"] = { gcc = 12, cudnn = 8 },
        ["12.2"] = { gcc = 12, cudnn = 8 },
        ["12.3"] = { gcc = 12, cudnn = 8 },
        ["12.4"] = { gcc = 13, cudnn = 9 },
        ["12.5"] = { gcc = 13, cudnn = 9 },
        ["12.6"] = { gcc = 13, cudnn = 9 },
        ["12.8"] = { gcc = 14, cudnn = 9 },
        ["12.9"] = { gcc = 14, cudnn = 9 },
        ["13.0"] = { gcc = 15, cudnn = 9 },
        ["13.1"] = { gcc = 15, cudnn = 9 },
        ["13.2"] = { gcc = 15, cudnn = 9 },
        ["13.3"] = { gcc = 15, cudnn = 9 },
        ["13.4"] = { cudnn = 9 },
        ["13.5"] = { cudnn = 9 },
    },
    -- From each cuDNN release on, the oldest architecture of GPU on which PyTorch agrees to use it.
    cudnn_floors = { ["9.11"] = 75 },
    -- The gcc release that introduced each libstdc++ symbol version.
    glibcxx = {
        ["3.4.19"] = "4.8.3", ["3.4.20"] = "4.9", ["3.4.21"] = "5.1", ["3.4.22"] = "6.1", ["3.4.23"] = "7.1",
        ["3.4.24"] = "7.2", ["3.4.25"] = "8.1", ["3.4.26"] = "9.1", ["3.4.27"] = "9.2", ["3.4.28"] = "9.3",
        ["3.4.29"] = "11", ["3.4.30"] = "12", ["3.4.31"] = "13", ["3.4.32"] = "13.2", ["3.4.33"] = "14",
        ["3.4.34"] = "15",
    },
    -- The first gcc whose __cplusplus reaches each value. gcc 10 takes -std=c++20, but says 201709.
    standards = { ["202002"] = 11, ["202302"] = 14 },
    -- Folders that hold CANN installations with a set_env.sh, for sites with no module. ~ is the user's home.
    cann_roots = { "/usr/local/Ascend", "~/Ascend" },
    -- Where CANN's installer records other such folders.
    cann_records = { "/etc/Ascend/ascend_cann_install.info", "~/Ascend/ascend_cann_install.info" },
}
