// The lines of plugstack.conf.
#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

namespace torch_env::slurm {

struct PluginLine {
    std::string file;  // that has the line
    bool required = false;
    std::string plugin;
    Strings arguments;
};

// Follows `include`.
Result<std::vector<PluginLine>> read_plugstack(const std::string& path);

}  // namespace torch_env::slurm
