#include "torch/fit.hpp"

namespace torch_env::torch {

const Check torch_cpu_only({
    .id = "torch.cpu-only",
    .needs = Needs::torch_build,
    .another_torch_mends = true,
    .same_on_all_nodes = true,
    .text = R"(
The profile is for a GPU, and the installed PyTorch has no GPU support. The job would fail, or train on the CPU.

A requirements file can replace a CUDA build with a CPU one, and conda chooses the CPU build on a login node that has no GPU. Install the right build with the command in the report. For a step that needs no GPU, use `--torch-env=cpu` or `--gres=none`. A script that certainly imports no torch is only warned.)",
});

namespace {

const Check torch_platform({
    .id = "torch.platform",
    .needs = Needs::torch_build,
    .another_torch_mends = true,
    .text = R"(
PyTorch was built for another kind of accelerator than the profile's: ROCm under a CUDA profile, for example.

Use the profile that matches the build, or install the build that matches the profile. `--torch-env=auto` takes the profile from the build.)",
});

const Check torch_release({
    .id = "torch.release",
    .needs = Needs::installation,
    .text = R"(
PyTorch was built for another major release of CUDA or ROCm than the profile's.

It runs on its own libraries, so this is only advice. Compiling an extension against it with the profile's toolkit would fail. `--torch-env=auto` loads the matching one.)",
});

}  // namespace

std::optional<Finding> check_fit(const Build& build, const Platform& profile) {
    if (profile.torch_stack() == Stack::cpu) {
        return std::nullopt;
    }
    Finding finding{.basis = Basis::policy, .evidence = {{"torch", build.folder}}};
    const std::string asked = fmt::format(", and the profile is for {}", profile.title());
    if (build.platform.stack == Stack::cpu && !build.xpu) {
        finding.id = torch_cpu_only;
        finding.fixes = {{"--torch-env=cpu", false, "if this step is meant to run on CPUs"}};
        finding.summary = fmt::format("PyTorch {} is a CPU-only build{}", build.version, asked);
        return finding;
    }
    finding.summary =
        fmt::format("PyTorch {} is built for {}{}", build.version,
                    build.platform.stack == Stack::cpu ? "Intel GPUs" : build.platform.title(), asked);
    if (build.platform.stack != profile.stack) {
        finding.id = torch_platform;
        return finding;
    }
    if (profile.release.empty() || build.platform.version().part(0) == profile.version().part(0)) {
        return std::nullopt;
    }
    // It runs on its own libraries, or else the model finds them missing. Only compiling against it suffers.
    finding.id = torch_release;
    finding.basis = Basis::advice;
    return finding;
}

}  // namespace torch_env::torch
