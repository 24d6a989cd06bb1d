// Whether a wheel suits a Python, a node and a profile. Each answer is empty, or completes "the file ...".
#pragma once

#include <string>

#include "wheels/name.hpp"

namespace torch_env::wheels {

struct Wanted {
    Platform platform;
    Version python;  // major.minor
    bool free_threaded = false;
    std::string machine;
    Version glibc;
    std::string driver;            // the nodes' NVIDIA driver; empty if not known
    std::string oldest_driver;     // that runs the profile's CUDA
    std::optional<Version> torch;  // 2.3 or 2.3.1, where the user names one
};

std::string tags_misfit(const Wheel& wheel, const Wanted& wanted);

// `build` may lack a release.
std::string build_misfit(const Platform& build, const Wanted& wanted);

// 3.10 for cp310; nothing for py3.
std::optional<Version> python_of_tag(std::string_view tag);

}  // namespace torch_env::wheels
