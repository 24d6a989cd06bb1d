// What a profile must provide when nothing is known of the program that will run under it.
#pragma once

#include <optional>

#include "core/finding.hpp"
#include "core/platform.hpp"
#include "libraries/load_finding.hpp"
#include "torch/runtime.hpp"

namespace torch_env::libraries {

// What the cu121 wheels that sites build commonly need.
inline Version default_glibcxx() {
    return Version{{3, 4, 29}};
}

// `glibcxx` applies to CUDA profiles only.
Findings check_profile_libraries(const Platform& profile, const torch::Runtime& runtime,
                                 const std::optional<Version>& glibcxx, const DescribeLibrary& describe);

}  // namespace torch_env::libraries
