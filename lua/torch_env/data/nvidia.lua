-- NVIDIA's drivers and chips, and PyTorch's official builds for them.

local function chip(first, last, capability)
    return { first = first, last = last, capability = capability }
end

local function wheel(machine, cuda, first, last, architectures)
    return { machine = machine, cuda = cuda, first = first, last = last, architectures = architectures }
end

return {
    -- The oldest driver that runs any release of a CUDA major version, from 11 on.
    oldest_driver = { ["11"] = "450.80.02", ["12"] = "525", ["13"] = "580" },

    -- The driver that came with each release. Compiling its PTX needs that one, and before CUDA 11 so did
    -- everything else.
    own_driver = {
        ["10.1"] = "418.39", ["10.2"] = "440.33",
        ["11.0"] = "450.51.05", ["11.1"] = "455.23", ["11.2"] = "460.27.03", ["11.3"] = "465.19.01",
        ["11.4"] = "470.42.01", ["11.5"] = "495.29.05", ["11.6"] = "510.39.01", ["11.7"] = "515.43.04",
        ["11.8"] = "520.61.05",
        ["12.0"] = "525.60.13", ["12.1"] = "530.30.02", ["12.2"] = "535.54.03", ["12.3"] = "545.23.06",
        ["12.4"] = "550.54.14", ["12.5"] = "555.42.02", ["12.6"] = "560.28.03", ["12.8"] = "570.26",
        ["12.9"] = "575.51.03",
        ["13.0"] = "580.65.06", ["13.1"] = "590.44.01", ["13.2"] = "595.45.04", ["13.3"] = "610.43.02",
        ["13.4"] = "615",
    },

    -- Compute capability by PCI device id: NVIDIA gives each chip a block of ids. A later entry wins.
    -- For an id that is not here, nvidia-smi is asked, which is slow.
    chips = {
        chip(0x1000, 0x103f, "3.5"), -- GK110: K20, K40
        chip(0x102d, 0x102d, "3.7"), -- GK210: K80
        chip(0x1340, 0x13bf, "5.0"), -- GM107, GM108
        chip(0x13c0, 0x143f, "5.2"), -- GM204, GM206: M60
        chip(0x17c0, 0x17ff, "5.2"), -- GM200: M40
        chip(0x15f0, 0x15ff, "6.0"), -- GP100: P100
        chip(0x1b00, 0x1d7f, "6.1"), -- GP102 to GP108: P40, GTX 1080
        chip(0x1d80, 0x1dff, "7.0"), -- GV100: V100
        chip(0x1e00, 0x1fff, "7.5"), -- TU102 to TU117: T4, RTX 2080
        chip(0x2180, 0x21ff, "7.5"), -- TU116
        chip(0x2080, 0x20ff, "8.0"), -- GA100: A100, A800, A30
        chip(0x2200, 0x223f, "8.6"), -- GA102: A40, A10, RTX 3090
        chip(0x2400, 0x25ff, "8.6"), -- GA103 to GA107
        chip(0x2680, 0x28ff, "8.9"), -- AD102 to AD107: L40, L4, RTX 4090
        chip(0x2300, 0x237f, "9.0"), -- GH100: H100, H200, H20, GH200
        chip(0x2900, 0x29ff, "10.0"), -- GB100, GB102: B200, GB200
        chip(0x3180, 0x31ff, "10.3"), -- GB110: B300, GB300
        chip(0x2b80, 0x2c7f, "12.0"), -- GB202, GB203: RTX PRO 6000, RTX 5090
        chip(0x2d00, 0x2dff, "12.0"), -- GB206, GB207: RTX PRO 2000, RTX 5060
        chip(0x2e12, 0x2e12, "12.1"), -- GB10
        chip(0x2f00, 0x2f7f, "12.0"), -- GB205: RTX 5070
    },

    -- Used only to suggest a build, never to judge one: CUDA release, first and last torch, architectures.
    -- Of two that suit equally, the later is taken: 13.0 is PyTorch's default, and needs the older driver.
    wheels = {
        wheel("x86_64", "11.8", "2.0", "2.5", "sm_37 sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"),
        wheel("x86_64", "11.8", "2.6", "2.7", "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"),
        wheel("x86_64", "12.1", "2.1", "2.5", "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"),
        wheel("x86_64", "12.6", "2.6", "2.14", "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"),
        wheel("x86_64", "12.8", "2.7", "2.11", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"),
        wheel("x86_64", "13.2", "2.12", "2.14", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"),
        wheel("x86_64", "13.0", "2.9", "2.14", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"),
        wheel("aarch64", "12.6", "2.6", "2.8", "sm_90"),
        wheel("aarch64", "12.6", "2.9", "2.14", "sm_80 sm_90"),
        wheel("aarch64", "12.8", "2.7", "2.11", "sm_90 sm_100 sm_120"),
        wheel("aarch64", "13.2", "2.12", "2.14", "sm_80 sm_90 sm_100 sm_110 sm_120"),
        wheel("aarch64", "13.0", "2.9", "2.14", "sm_80 sm_90 sm_100 sm_110 sm_120"),
    },
}
