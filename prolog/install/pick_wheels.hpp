// The stages of `torch-env wheels`: the profile, the Python, the nodes, and the wheels that fit all three.
#pragma once

#include <optional>
#include <string>

#include "job/job.hpp"
#include "wheels/wheelhouse.hpp"

namespace torch_env::install {

// What `torch-env wheels` was told. An empty part is found out.
struct WheelQuestion {
    std::string path;
    std::string python;  // a release or a program
    std::string machine;
    std::optional<Version> torch;
    std::function<Environment()> with_modules;  // the job's, once its profile is loaded
};

struct WheelAnswer {
    wheels::Wheelhouse house;
    wheels::Selection selection;  // points into `house`
    wheels::Wanted wanted;
    std::string target;   // "cu121, Python 3.10, aarch64 with glibc 2.28 (partition gpu)"
    std::string command;  // empty if nothing was picked
    Findings findings;
};

// An error is wrong usage.
Result<WheelAnswer> pick_wheels(const Job& job, const WheelQuestion& question);

}  // namespace torch_env::install
