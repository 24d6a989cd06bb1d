// Enough of TOML for the few settings that say where a tool's environment is.
#include <algorithm>

#include "core/files.hpp"
#include "program/runner_tools.hpp"

namespace torch_env::program {
namespace {

std::string dotted_key(std::string_view text) {
    std::string key(text);
    std::erase_if(key, [](char letter) { return contains(" \t\"'[]", {&letter, 1}); });
    return key;
}

std::string toml_value(std::string_view text) {
    const bool is_string = text.starts_with('"') || text.starts_with('\'');
    return std::string(is_string ? text.substr(1, text.find(text.front(), 1) - 1)
                                 : trim(text.substr(0, text.find('#'))));
}

}  // namespace

Settings read_toml(const std::string& file) {
    Settings settings;
    std::string table;
    for (const std::string& line : split_lines(read_file(file).value_or(""))) {
        const std::string_view text = trim(line);
        if (text.starts_with('[')) {
            table = dotted_key(text.substr(0, text.find(']'))) + '.';
            settings[table];
        } else if (const std::size_t equals = text.find('=');
                   equals != std::string_view::npos && !text.starts_with('#')) {
            settings.emplace(table + dotted_key(text.substr(0, equals)),
                             toml_value(trim(text.substr(equals + 1))));
        }
    }
    return settings;
}

bool has_table(const Settings& settings, const std::string& name) {
    return std::ranges::any_of(settings, [&name](const auto& setting) {
        return setting.first == name || setting.first.starts_with(name + '.');
    });
}

}  // namespace torch_env::program
