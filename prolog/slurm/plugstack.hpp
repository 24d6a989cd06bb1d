// The lines of plugstack.conf.
#pragma once

#include <string>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "wire/settings.hpp"

namespace torch_env::slurm {

struct PluginLine {
    std::string file;  // that has the line
    bool required = false;
    std::string plugin;
    Strings arguments;

    bool is_ours() const;
    std::string config() const { return read_settings(arguments).config; }
    std::optional<Mode> mode() const { return parse_mode(read_settings(arguments).mode); }
    // A clause about the first argument that the plugin would not understand; empty if there is none.
    std::string mistake() const;
};

// Follows `include`.
Result<std::vector<PluginLine>> read_plugstack(const std::string& path);

enum class Installation { this_one, any };

// The site's line for the plugin; an empty one if there is none.
PluginLine line_of_plugin(const Environment& environment, Installation whose = Installation::this_one);

}  // namespace torch_env::slurm
