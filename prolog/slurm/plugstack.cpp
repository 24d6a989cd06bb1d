#include "slurm/plugstack.hpp"

#include <glob.h>

#include "core/files.hpp"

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

Result<std::vector<PluginLine>> read_plugstack(const std::string& path) {
    std::vector<PluginLine> lines;
    return add_plugin_lines(path, 0, lines).map([&lines] { return lines; });
}

}  // namespace torch_env::slurm
