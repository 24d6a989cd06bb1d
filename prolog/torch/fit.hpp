// Whether a build of torch suits a profile.
#pragma once

#include "core/check.hpp"
#include "core/finding.hpp"
#include "torch/build.hpp"

namespace torch_env::torch {

extern const Check torch_cpu_only;

// A grave finding needs another build of torch.
std::optional<Finding> check_fit(const Build& build, const Platform& profile);

}  // namespace torch_env::torch
