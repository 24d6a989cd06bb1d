#include "slurm/node_config.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "core/files.hpp"

namespace torch_env::slurm {
namespace {

// Files that include each other twice over would be read for ever.
constexpr int most_includes = 1000;
constexpr long device_limit = 1024;

// "01-16" has 07 but not 7.
bool ranges_have(std::string_view ranges, std::string_view digits) {
    const long number = parse_integer(digits).value_or(-1);
    for (const std::string& range : split(ranges, ',')) {
        const Strings ends = split(range, '-', Empty::keep);
        if (number >= parse_integer(ends.front()).value_or(0) &&
            number <= parse_integer(ends.back()).value_or(-1) &&
            digits.size() == std::max(ends.front().size(), std::to_string(number).size())) {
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

// One of Slurm's files, with all that it includes.
class ConfigReader {
  public:
    // Returns true to end the reading.
    using Take = std::function<bool(const Strings&)>;

    explicit ConfigReader(std::string path) : top_(std::move(path)) {}

    // Gives `take` each statement. Returns whether it ended the reading.
    bool read(const Take& take) { return read_one(top_, take); }

    // The latest file that was passed over. What it would have said is not known.
    std::optional<Error> gap;

  private:
    bool pass_over(Error error) {
        gap = std::move(error);
        return false;
    }

    bool read_one(const std::string& path, const Take& take) {
        const auto text = read_file(path);
        if (!text) {
            return pass_over(text.error());
        }
        // By content, since one file has many paths.
        if (contains(open_, *text)) {
            return pass_over({ErrorKind::invalid, path + " includes itself"});
        }
        open_.push_back(*text);
        const bool ended = std::ranges::any_of(statements(*text), [&](const Strings& words) {
            if (words.size() > 1 && to_lower(words[0]) == "include") {
                return include(words[1], path, take);
            }
            cluster_ = to_lower(value_of(words, "clustername=").value_or(cluster_));
            return !words.empty() && take(words);
        });
        open_.pop_back();
        return ended;
    }

    bool include(const std::string& written, const std::string& from, const Take& take) {
        // Slurm expands no wildcard, and skips the line.
        if (contains(written, "*")) {
            return false;
        }
        if (++includes_ > most_includes) {
            return pass_over(
                {ErrorKind::invalid, fmt::format("{} includes more than {} files", top_, most_includes)});
        }
        const std::string name = cluster_.empty() ? written : replace_all(written, "%c", cluster_);
        // Slurm looks beside slurm.conf since 23.02, and before that beside the file that has the line.
        const std::string newer = join_path(parent_path(top_), name);
        const std::string older = join_path(parent_path(from), name);
        if (older == newer || !exists(older)) {
            return read_one(newer, take);
        }
        if (exists(newer) && read_file(newer).value_or("") != read_file(older).value_or("")) {
            return pass_over({ErrorKind::other,
                              fmt::format("releases of Slurm differ on which {} {} includes", name, from)});
        }
        return read_one(older, take);
    }

    std::string top_;
    std::string cluster_;
    Strings open_;
    int includes_ = 0;
};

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
            files.push_back(fmt::format("{}{}", pattern.substr(0, open), number));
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
    // Of a key that is set twice, Slurm takes the later.
    ConfigReader(slurm_conf).read([&](const Strings& words) {
        if (auto set = value_of(words, key)) {
            value = std::move(set);
        }
        return false;
    });
    return value;
}

Result<std::vector<Gres>> configured_gres(const std::string& slurm_conf, const std::string& node) {
    ConfigReader reader(slurm_conf);
    Result<std::string> gres = "";
    std::optional<Error> gap;
    const bool found = reader.read([&](const Strings& words) {
        // A file that was passed over may have set another default.
        if (reader.gap) {
            gap = std::exchange(reader.gap, std::nullopt);
            gres = failure(gap.value_or(Error{}));
        }
        const std::string names = value_of({words[0]}, "nodename=").value_or("");
        const bool is_ours = !names.empty() && host_list_has(names, node);
        if (const auto set = value_of(words, "gres="); set && (is_ours || to_lower(names) == "default")) {
            gres = *set;
        }
        return is_ours;
    });
    if (!found) {
        return failure(reader.gap.value_or(gap.value_or(
            Error{ErrorKind::missing, fmt::format("{} has no NodeName line for {}", slurm_conf, node)})));
    }
    return gres.map([](const std::string& list) { return parse_gres(list); });
}

std::vector<Strings> gres_files(const std::string& gres_conf, const std::string& node,
                                std::string_view name) {
    std::vector<Strings> all;
    ConfigReader reader(gres_conf);
    reader.read([&](const Strings& words) {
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
    // A line that we missed would shift the indexes.
    return reader.gap ? std::vector<Strings>{} : all;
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
