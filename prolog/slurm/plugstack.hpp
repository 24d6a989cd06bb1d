// The lines of plugstack.conf.
#pragma once

#include <string>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "core/verdict.hpp"

namespace torch_env::slurm {

struct PluginLine {
    std::string file;  // that has the line
    bool required = false;
    std::string plugin;
    Strings arguments;

    bool is_ours() const;
    std::string config() const;  // the path after config=, if any
    std::optional<Mode> mode() const;
};

// Follows `include`.
Result<std::vector<PluginLine>> read_plugstack(const std::string& path);

// The site's line for this installation's plugin; an empty one if there is none.
PluginLine line_of_plugin(const Environment& environment);

}  // namespace torch_env::slurm
