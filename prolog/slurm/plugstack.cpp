#include "slurm/plugstack.hpp"

#include <map>

#include "core/files.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::slurm {
namespace {

Result<void> add_plugin_lines(const std::string& path, std::map<std::string, int>& readings,
                              std::vector<PluginLine>& lines) {
    // Twice shows that its lines are doubled. Files that include each other would be read for ever.
    if (++readings[real_path(path).value_or(path)] > 2) {
        return {};
    }
    const Result<std::string> text = read_whole_file(path);
    if (!text) {
        return failure(text.error());
    }
    for (const std::string& line : split_lines(*text)) {
        const Strings words = split(replace_all(line.substr(0, line.find('#')), "\t", " "), ' ');
        if (words.size() > 1 && words[0] != "include") {
            lines.push_back({path, words[0] == "required", words[1], {words.begin() + 2, words.end()}});
        } else if (words.size() > 1) {
            for (const std::string& included : files_matching(join_path(parent_path(path), words[1]))) {
                if (auto added = add_plugin_lines(included, readings, lines); !added) {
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

std::string PluginLine::mistake() const {
    const std::string rejected = read_settings(arguments).rejected;
    return rejected.empty() ? ""
                            : fmt::format(
                                  "{} has '{}', not mode=enforce|warn|off, config=/PATH, deadline=SECONDS or "
                                  "default=PARTITIONS:PROFILE[:MODE]",
                                  file, rejected);
}

Result<std::vector<PluginLine>> read_plugstack(const std::string& path) {
    std::vector<PluginLine> lines;
    std::map<std::string, int> readings;
    return add_plugin_lines(path, readings, lines).map([&lines] { return lines; });
}

PluginLine line_of_plugin(const Environment& environment, Installation whose) {
    const std::string slurm_conf = find_slurm_conf(environment);
    const std::string name = configured_value(slurm_conf, "plugstackconfig=").value_or("plugstack.conf");
    for (const PluginLine& line :
         read_plugstack(join_path(parent_path(slurm_conf), name)).value_or(std::vector<PluginLine>{})) {
        // A copy in a user's home has a configuration of its own.
        if (line.is_ours() && (whose == Installation::any || !line.plugin.starts_with('/') ||
                               is_inside(real_path(line.plugin).value_or(""), installation_prefix()))) {
            return line;
        }
    }
    return {};
}

}  // namespace torch_env::slurm
