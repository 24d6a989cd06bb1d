// Findings about the installed torch itself: whether it fits the profile, and what it lacks.
#pragma once

#include <optional>

#include "core/check.hpp"
#include "core/platform.hpp"
#include "libraries/load_finding.hpp"
#include "torch/diagnosis.hpp"

namespace torch_env::libraries {

extern const Check library_cudnn;

Finding gap_finding(const torch::Gap& gap, const torch::Build& build, const Version& python,
                    const loader::Host& host);

Finding fault_finding(const torch::Diagnosis& diagnosis, const torch::Build& build, const loader::Host& host,
                      const DescribeLibrary& describe);

Finding mixed_finding(const torch::MixedPair& pair, const DescribeLibrary& describe);

}  // namespace torch_env::libraries
