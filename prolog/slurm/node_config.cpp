#include "slurm/node_config.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "core/files.hpp"

namespace torch_env::slurm {
namespace {

constexpr int include_depth_limit = 8;
constexpr long device_limit = 1024;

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

// Gives `take` each statement, following Include, until it returns true. Returns whether it did.
Result<bool> read_until(const std::string& path, const std::function<bool(const Strings&)>& take,
                        int depth = 0) {
    const auto text = read_file(path);
    if (!text) {
        return failure(text.error());
    }
    for (const Strings& words : statements(*text)) {
        if (words.size() > 1 && to_lower(words[0]) == "include" && depth < include_depth_limit) {
            if (auto included = read_until(join_path(parent_path(path), words[1]), take, depth + 1);
                !included || *included) {
                return included;
            }
        } else if (!words.empty() && take(words)) {
            return true;
        }
    }
    return false;
}

// At the commas that are outside brackets.
Strings patterns_in(std::string_view list) {
    Strings patterns(1);
    bool in_brackets = false;
    for (const char letter : list) {
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        if (letter == ',' && !in_brackets) {
            patterns.emplace_back();
        } else {
            patterns.back() += letter;
        }
    }
    return patterns;
}

// "/dev/davinci[0-1,4],/dev/other"
Strings expand_files(std::string_view list) {
    Strings files;
    for (const std::string& pattern : patterns_in(list)) {
        const auto open = pattern.find('[');
        if (open == std::string::npos) {
            files.push_back(pattern);
            continue;
        }
        for (const int number : expand_ranges(pattern.substr(open + 1, pattern.find(']') - open - 1))) {
            files.push_back(concat(pattern.substr(0, open), number));
        }
    }
    return files;
}

}  // namespace

std::string find_slurm_conf(const Environment& environment) {
    if (std::string named = environment.get("SLURM_CONF"); !named.empty()) {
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

std::optional<std::string> configured_value(const std::string& slurm_conf, std::string_view key) {
    std::optional<std::string> value;
    const auto found = read_until(
        slurm_conf, [&](const Strings& words) { return (value = value_of(words, key)).has_value(); });
    return found ? value : std::nullopt;
}

Result<std::vector<Gres>> configured_gres(const std::string& slurm_conf, const std::string& node) {
    std::string gres;
    std::string default_gres;
    const auto found = read_until(slurm_conf, [&](const Strings& words) {
        const std::string names = value_of({words[0]}, "nodename=").value_or("");
        gres = value_of(words, "gres=").value_or(default_gres);
        default_gres = to_lower(names) == "default" ? gres : default_gres;
        return !names.empty() && host_list_has(names, node);
    });
    if (!found) {
        return failure(found.error());
    }
    if (!*found) {
        return failure(Cause::missing, slurm_conf, " has no NodeName line for ", node);
    }
    return parse_gres(gres);
}

std::vector<Strings> gres_files(const std::string& gres_conf, const std::string& node,
                                std::string_view name) {
    std::vector<Strings> all;
    const auto read = read_until(gres_conf, [&](const Strings& words) {
        if (to_lower(value_of(words, "name=").value_or("")) != name ||
            !host_list_has(value_of(words, "nodename=").value_or(node), node)) {
            return false;
        }
        if (const auto together = value_of(words, "multiplefiles=")) {
            all.push_back(expand_files(*together));
        } else if (const auto apart = value_of(words, "file=")) {
            for (const std::string& file : expand_files(*apart)) {
                all.push_back({file});
            }
        }
        return false;
    });
    return read ? all : std::vector<Strings>{};
}

std::vector<int> expand_ranges(std::string_view ranges) {
    std::vector<int> numbers;
    for (const std::string& range : split(ranges, ',')) {
        const Strings ends = split(range, '-', Empty::keep);
        const long last = std::min(parse_integer(ends.back()).value_or(-1), device_limit);
        for (long number = parse_integer(ends.front()).value_or(0); number <= last; ++number) {
            numbers.push_back(static_cast<int>(number));
        }
    }
    return numbers;
}

bool host_list_has(std::string_view list, std::string_view name) {
    return std::ranges::any_of(patterns_in(list),
                               [name](const std::string& pattern) { return pattern_has(pattern, name); });
}

long count_of(const std::vector<Gres>& all, std::string_view name) {
    long count = 0;
    for (const Gres& gres : all) {
        count += gres.name == name ? gres.count : 0;
    }
    return count;
}

}  // namespace torch_env::slurm
