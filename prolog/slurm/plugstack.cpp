#include "slurm/plugstack.hpp"

#include <glob.h>

#include "core/files.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::slurm {
namespace {

constexpr int deepest_plugstack = 8;

Strings files_matching(const std::string& pattern) {
    glob_t found{};
    Strings paths;
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
    return paths;
}

Result<void> add_plugin_lines(const std::string& path, int depth, std::vector<PluginLine>& lines) {
    const Result<std::string> text = read_file(path);
    if (!text) {
        return failure(text.error());
    }
    for (const std::string& line : split_lines(*text)) {
        const Strings words = split(replace_all(line.substr(0, line.find('#')), "\t", " "), ' ');
        if (words.size() > 1 && words[0] != "include") {
            lines.push_back({path, words[0] == "required", words[1], {words.begin() + 2, words.end()}});
        } else if (words.size() > 1 && depth < deepest_plugstack) {
            for (const std::string& included : files_matching(join_path(parent_path(path), words[1]))) {
                if (auto added = add_plugin_lines(included, depth + 1, lines); !added) {
                    return added;
                }
            }
        }
    }
    return {};
}

}  // namespace

bool PluginLine::is_ours() const {
    return file_name(plugin) == "torch_env.so";
}

std::string PluginLine::config() const {
    std::string path;
    for (const std::string& argument : arguments) {
        path = to_lower(argument).starts_with("config=/") ? argument.substr(argument.find('/')) : path;
    }
    return path;
}

std::optional<Mode> PluginLine::mode() const {
    std::optional<Mode> given;
    for (const std::string& argument : arguments) {
        if (to_lower(argument).starts_with("mode=")) {
            given = parse_mode(argument.substr(argument.find('=') + 1)).value_or(Mode::warn);
        }
    }
    return given;
}

Result<std::vector<PluginLine>> read_plugstack(const std::string& path) {
    std::vector<PluginLine> lines;
    return add_plugin_lines(path, 0, lines).map([&lines] { return lines; });
}

PluginLine line_of_plugin(const Environment& environment) {
    const std::string slurm_conf = find_slurm_conf(environment);
    const std::string name = configured_value(slurm_conf, "plugstackconfig=").value_or("plugstack.conf");
    for (const PluginLine& line :
         read_plugstack(join_path(parent_path(slurm_conf), name)).value_or(std::vector<PluginLine>{})) {
        // A copy in a user's home has a configuration of its own.
        if (line.is_ours() && (!line.plugin.starts_with('/') ||
                               is_inside(real_path(line.plugin).value_or(""), installation_prefix()))) {
            return line;
        }
    }
    return {};
}

}  // namespace torch_env::slurm
