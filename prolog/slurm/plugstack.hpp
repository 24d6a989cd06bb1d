// The lines of plugstack.conf.
#pragma once

#include <string>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env::slurm {

struct PluginLine {
    std::string file;  // that has the line
    bool required = false;
    std::string plugin;
    Strings arguments;

    bool is_ours() const;
    std::string config() const;  // the path after config=, if any
};

// Follows `include`.
Result<std::vector<PluginLine>> read_plugstack(const std::string& path);

// The configuration that the site's plugstack line names for this installation's plugin, if any.
std::string config_of_plugin(const Environment& environment);

}  // namespace torch_env::slurm
