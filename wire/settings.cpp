#include "wire/settings.hpp"

#include <algorithm>

#include "wire/protocol.hpp"

namespace torch_env {

std::optional<Mode> parse_mode(std::string_view word) {
    const std::string lower = to_lower(word);
    if (lower == "enforce") {
        return Mode::enforce;
    }
    if (lower == "warn") {
        return Mode::warn;
    }
    return lower == "off" ? std::optional(Mode::off) : std::nullopt;
}

// PARTITION,PARTITION:PROFILE, perhaps with :MODE.
static bool add_defaults(std::string_view value, PluginSettings& settings) {
    const Strings parts = split(value, ':', Empty::keep);
    if ((parts.size() != 2 && (parts.size() != 3 || !parse_mode(parts[2]))) || parts[0].empty() ||
        parts[1].empty()) {
        return false;
    }
    for (const std::string& partition : split(parts[0], ',')) {
        settings.defaults[partition] = value.substr(parts[0].size() + 1);
    }
    return true;
}

PluginSettings read_settings(const Strings& arguments) {
    PluginSettings settings;
    for (const std::string& written : arguments) {
        const std::string_view argument = trim(written);
        const std::string key = to_lower(argument.substr(0, argument.find('=')));
        const std::string_view value = argument.substr(std::min(key.size() + 1, argument.size()));
        const long seconds = parse_integer(value).value_or(0);
        if (key == "config" && value.substr(0, 1) == "/") {
            settings.config = value;
        } else if (key == "mode" && parse_mode(value)) {
            settings.mode = value;
        } else if (key == "deadline" && seconds > 0 && seconds <= protocol::longest_deadline) {
            settings.deadline = std::chrono::seconds(seconds);
        } else if (key != "default" || !add_defaults(value, settings)) {
            // A slip of the pen must not start the refusals.
            settings.mode = key == "mode" ? "warn" : settings.mode;
            settings.rejected = settings.rejected.empty() ? argument : settings.rejected;
        }
    }
    return settings;
}

}  // namespace torch_env
