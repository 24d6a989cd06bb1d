// The findings of the group container.
#pragma once

#include <string>

#include "core/check.hpp"
#include "core/finding.hpp"
#include "core/result.hpp"

namespace torch_env::install {

extern const Check container_image;

struct ImageFacts {
    std::string path;
    Result<std::string> machine;  // see container::image_machine
    std::string node_machine;
    bool emulated = false;  // the node can run the image's programs all the same
    Culprit owner = Culprit::job;
};

Findings check_image(const ImageFacts& facts);

Finding no_runtime(const std::string& image, Basis basis = Basis::proof);

// `start` is "apptainer exec". The rest of the command may hold secrets, and is not shown.
Finding no_gpu_switch(const std::string& vendor, const std::string& start, bool is_switched_off);

Finding packages_left_behind(const std::string& former, const std::string& own);

// The command names a Python of the host's, although the profile has an image.
Finding image_bypassed(const std::string& interpreter, const std::string& image);

}  // namespace torch_env::install
