// The arguments on the plugin's line of plugstack.conf.
#pragma once

#include <chrono>
#include <map>

#include "wire/text.hpp"

namespace torch_env {

enum class Mode { enforce, warn, off };

std::optional<Mode> parse_mode(std::string_view word);

struct PluginSettings {
    std::string mode;  // a word that parse_mode knows, or none
    std::string config;
    std::chrono::seconds deadline{180};           // for all that is done before a task starts
    std::map<std::string, std::string> defaults;  // by partition: PROFILE or PROFILE:MODE
    std::string rejected;                         // the first argument that we do not understand
};

PluginSettings read_settings(const Strings& arguments);

}  // namespace torch_env
