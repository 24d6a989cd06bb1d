// What the name of a wheel says: torch-2.3.0+cu121-cp310-cp310-linux_aarch64.whl.
#pragma once

#include <optional>
#include <string>

#include "core/platform.hpp"
#include "core/result.hpp"

namespace torch_env::wheels {

struct Wheel {
    std::string file;
    std::string package;  // normalised: torch-npu
    std::string version;  // without the label: 2.3.0, 2.1.0.post8
    std::string label;    // after the "+": cu121
    Version release;
    int stage = 0;  // below zero for a pre-release, N for .postN
    Strings pythons;
    Strings abis;
    Strings systems;

    std::string full_version() const {
        return label.empty() ? version : fmt::format("{}+{}", version, label);
    }
    // The build that the label states, if it does.
    std::optional<Platform> platform() const;
};

// An error completes "the file ...".
Result<Wheel> read_name(const std::string& file);

}  // namespace torch_env::wheels
