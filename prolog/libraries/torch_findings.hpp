// Findings about the installed torch itself: whether it fits the profile, and what it lacks.
#pragma once

#include <optional>

#include "core/check.hpp"
#include "core/platform.hpp"
#include "libraries/load_finding.hpp"
#include "torch/diagnosis.hpp"

namespace torch_env::libraries {

extern const Check torch_cpu_only;
extern const Check torch_platform;
extern const Check torch_requirement;
extern const Check torch_extension;
extern const Check library_cudnn;

// A finding whose basis is policy needs another build of torch.
std::optional<Finding> check_fit(const torch::Build& build, const Platform& profile);

Finding gap_finding(const torch::Gap& gap, const torch::Build& build, const Version& python,
                    const loader::Host& host);

Finding fault_finding(const torch::Diagnosis& diagnosis, const torch::Build& build, const loader::Host& host,
                      const DescribeLibrary& describe);

Finding mixed_finding(const torch::MixedPair& pair, const DescribeLibrary& describe);

}  // namespace torch_env::libraries
