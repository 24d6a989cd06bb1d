#include "devices/architecture.hpp"

#include <algorithm>

namespace torch_env::devices {

const Check driver_architecture({
    .id = "driver.architecture",
    .needs = Needs::driver,
    .changes_with_device_choice = true,
    .text = R"(
This build of PyTorch has no code for the GPU. `torch.cuda.is_available()` is true, and the first kernel fails with "no kernel image is available", or on AMD with hipErrorNoBinaryForGpu.

The list is read from the build's own `libtorch_python.so`. Code for sm_80 runs on sm_86 and sm_89, and PTX runs on any later GPU. On AMD the gfx target must match, and HSA_OVERRIDE_GFX_VERSION is respected, also in its form for one GPU. Install the build that the report names, or choose other GPUs with `--constraint`.)",
});

Support support_for(SupportRule rule, const std::string& gpu, const Strings& build) {
    if (gpu.empty() || build.empty()) {
        return Support::unknown;
    }
    Support best = Support::none;
    for (const std::string& target : build) {
        best = std::max(best, rule(gpu, target));
    }
    return best;
}

std::size_t count_gpus(SupportRule rule, const node::Devices& gpus, const Strings& build, Support support) {
    return std::ranges::count_if(gpus, [&](const node::Accelerator& gpu) {
        return support_for(rule, gpu.architecture, build) == support;
    });
}

std::vector<Fix> build_fixes(const DriverFacts& facts, const std::optional<Fix>& other_build) {
    std::vector<Fix> fixes;
    if (other_build) {
        fixes.push_back(*other_build);
    }
    if (facts.device.task.in_job() || fixes.empty()) {
        fixes.push_back({{"sinfo -o '%P %G %f'", Action::Kind::find_nodes},
                         false,
                         "find other nodes, and choose them with --partition or --constraint"});
    }
    return fixes;
}

Findings check_architecture(SupportRule rule, const DriverFacts& facts) {
    Findings findings;
    if (facts.torch == nullptr || facts.gpus.empty()) {
        return findings;
    }
    if (!facts.architectures) {
        const Error& error = facts.architectures.error();
        findings.not_checked.push_back(
            {driver_architecture, error.message, error.kind != ErrorKind::timeout});
        return findings;
    }
    const Strings& build = *facts.architectures;
    const auto gpu = std::ranges::find_if(facts.gpus, [&](const node::Accelerator& candidate) {
        return support_for(rule, candidate.architecture, build) == Support::none;
    });
    if (gpu != facts.gpus.end()) {
        const bool all = count_gpus(rule, facts.gpus, build, Support::none) == facts.gpus.size();
        findings.add(
            {driver_architecture,
             all ? Basis::policy : Basis::suspicion,
             fmt::format("PyTorch {} has no code for {}{}", facts.torch->version,
                         all ? "this GPU, " : "one of the GPUs, ", gpu->architecture),
             {{"gpu", gpu->model.empty() ? gpu->name() : fmt::format("{} at {}", gpu->model, gpu->name())},
              {"built_for", join(build, " ")}}});
    } else if (count_gpus(rule, facts.gpus, build, Support::unknown) > 0) {
        findings.not_checked.push_back({driver_architecture, "the GPU's architecture is not known"});
    }
    return findings;
}

}  // namespace torch_env::devices
