-- Which release of torchvision and torchaudio goes with which torch. torch_npu's are in ascend.lua.
--   series      by torch's major: the companion's major, and what to add to torch's minor; patch levels agree
--   exceptions  by torch's release
--   stable      the release from which one build serves several of torch: those that its metadata asks for,
--               else its own series and every later one
return {
    torchvision = {
        series = { ["1"] = { 0, 1 }, ["2"] = { 0, 15 } },
        exceptions = {
            ["1.10.0"] = "0.11.1", ["1.10.1"] = "0.11.2", ["1.10.2"] = "0.11.3",
            ["2.0.0"] = "0.15.1", ["2.0.1"] = "0.15.2",
        },
        stable = "0.29",
    },
    torchaudio = {
        series = { ["1"] = { 0, 0 }, ["2"] = { 2, 0 } },
        exceptions = { ["2.0.0"] = "2.0.1", ["2.0.1"] = "2.0.2" },
        stable = "2.11",
    },
}
