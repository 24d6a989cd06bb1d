#include "slurm/node_config.hpp"

#include <optional>
#include <utility>

#include "core/files.hpp"

namespace torch_env::slurm {
namespace {

constexpr int include_depth_limit = 8;

// "01-16" has 07 but not 7.
bool ranges_have(std::string_view ranges, std::string_view digits) {
    const long number = parse_integer(digits).value_or(-1);
    for (const std::string& range : split(ranges, ',')) {
        const Strings ends = split(range, '-', Empty::keep);
        if (number >= parse_integer(ends.front()).value_or(0) &&
            number <= parse_integer(ends.back()).value_or(-1) &&
            digits.size() == std::max(ends.front().size(), concat(number).size())) {
            return true;
        }
    }
    return false;
}

bool pattern_has(std::string_view pattern, std::string_view name) {
    const auto open = pattern.find('[');
    const auto close = pattern.find(']', open);
    if (close == std::string_view::npos) {
        return pattern == name;
    }
    if (!name.starts_with(pattern.substr(0, open))) {
        return false;
    }
    name.remove_prefix(open);
    for (std::size_t length = 1; length <= name.size(); ++length) {
        if (ranges_have(pattern.substr(open + 1, close - open - 1), name.substr(0, length)) &&
            pattern_has(pattern.substr(close + 1), name.substr(length))) {
            return true;
        }
    }
    return false;
}

// Without comments, with continued lines joined, as words.
std::vector<Strings> statements(const std::string& text) {
    std::vector<Strings> all;
    std::string pending;
    for (const std::string& line : split_lines(text)) {
        pending += line.substr(0, line.find('#'));
        pending.erase(pending.find_last_not_of(" \t") + 1);
        if (pending.ends_with('\\')) {
            pending.pop_back();
        } else {
            const std::string plain =
                replace_all(replace_all(std::exchange(pending, ""), "\t", " "), "\"", "");
            all.push_back(split(replace_all(replace_all(plain, " =", "="), "= ", "="), ' '));
        }
    }
    return all;
}

std::optional<std::string> value_of(const Strings& words, std::string_view key) {
    for (const std::string& word : words) {
        if (to_lower(word).starts_with(key)) {
            return word.substr(key.size());
        }
    }
    return std::nullopt;
}

struct Search {
    std::string node;
    std::string folder;
    std::string default_gres;
    std::optional<std::string> gres;
};

Result<void> search_file(const std::string& path, int depth, Search& search) {
    const auto text = read_file(path);
    if (!text) {
        return failure(text.error());
    }
    for (const Strings& words : statements(*text)) {
        if (words.size() > 1 && to_lower(words[0]) == "include" && depth < include_depth_limit) {
            if (auto included = search_file(join_path(search.folder, words[1]), depth + 1, search);
                !included) {
                return included;
            }
        } else if (const auto names = words.empty() ? std::nullopt : value_of({words[0]}, "nodename=")) {
            const std::string gres = value_of(words, "gres=").value_or(search.default_gres);
            if (to_lower(*names) == "default") {
                search.default_gres = gres;
            } else if (host_list_has(*names, search.node)) {
                search.gres = gres;
            }
        }
        if (search.gres) {
            break;
        }
    }
    return {};
}

}  // namespace

std::string find_slurm_conf(const Environment& environment) {
    if (const std::string named = environment.get("SLURM_CONF"); !named.empty()) {
        return named;
    }
    // The second is where slurmd keeps what a controller sent it.
    for (const char* folder : {"/etc/slurm", "/run/slurm/conf", "/etc/slurm-llnl", "/usr/local/etc"}) {
        if (std::string path = join_path(folder, "slurm.conf"); exists(path)) {
            return path;
        }
    }
    return "/etc/slurm/slurm.conf";
}

Result<std::vector<Gres>> configured_gres(const std::string& slurm_conf, const std::string& node) {
    Search search{node, parent_path(slurm_conf)};
    if (const auto searched = search_file(slurm_conf, 0, search); !searched) {
        return failure(searched.error());
    }
    if (!search.gres) {
        return failure(Cause::missing, slurm_conf, " has no NodeName line for ", node);
    }
    return parse_gres(*search.gres);
}

bool host_list_has(std::string_view list, std::string_view name) {
    bool in_brackets = false;
    std::size_t start = 0;
    for (std::size_t end = 0; end <= list.size(); ++end) {
        if (end == list.size() || (list[end] == ',' && !in_brackets)) {
            if (pattern_has(list.substr(start, end - start), name)) {
                return true;
            }
            start = end + 1;
        } else if (list[end] == '[' || list[end] == ']') {
            in_brackets = list[end] == '[';
        }
    }
    return false;
}

long count_of(const std::vector<Gres>& all, std::string_view name) {
    long count = 0;
    for (const Gres& gres : all) {
        count += gres.name == name ? gres.count : 0;
    }
    return count;
}

}  // namespace torch_env::slurm
