#include "program/prefix.hpp"

#include <algorithm>
#include <array>

#include "core/files.hpp"

namespace torch_env::program {
namespace {

struct Prefix {
    std::string_view name;
    std::string_view switches;
    std::string_view options_with_value;
    std::size_t operands = 0;  // between the options and the command
};

constexpr std::array prefixes{
    Prefix{"nice", "", "-n --adjustment"},
    Prefix{"nohup", "", ""},
    Prefix{"ionice", "-t --ignore", "-c -n --class --classdata"},
    Prefix{"xvfb-run", "-a -d -l --auto-display --auto-servernum --listen-tcp",
           "-e -f -n -s -w --auth-file --error-file --server-args --server-num --wait"},
    Prefix{"time", "-a -p -q -v --append --portability --quiet --verbose", "-f -o --format --output"},
    Prefix{"stdbuf", "", "-i -o -e --input --output --error"},
    Prefix{"timeout", "-v --foreground --preserve-status --verbose", "-k -s --kill-after --signal", 1},
    Prefix{"taskset", "-a -c --all-tasks --cpu-list", "", 1},
    Prefix{"numactl", "-a -b -l --all --balancing --localalloc",
           "-C -N -i -m -p --cpunodebind --interleave --membind --physcpubind --preferred"},
};

Strings from(const Strings& words, std::size_t first) {
    return {words.begin() + static_cast<std::ptrdiff_t>(std::min(first, words.size())), words.end()};
}

std::optional<Strings> after_options(const Strings& words, const Prefix& prefix) {
    std::size_t next = 1;
    while (next < words.size() && words[next].starts_with('-')) {
        const std::string& word = words[next++];
        if (word == "--") {
            break;
        }
        const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
        if (is_one_of(word, prefix.options_with_value)) {
            ++next;
        } else if (!is_one_of(name, prefix.options_with_value) && !is_one_of(word, prefix.switches)) {
            return std::nullopt;
        }
    }
    return from(words, next + prefix.operands);
}

// The value of the option at `next`, if it has one of these spellings. Leaves `next` on its last word.
std::optional<std::string> option_value(const Strings& words, std::size_t& next, std::string_view letter,
                                        std::string_view name) {
    const std::string& word = words[next];
    if (word == letter || word == name) {
        return next + 1 < words.size() ? std::optional(words[++next]) : std::nullopt;
    }
    if (word.starts_with(fmt::format("{}=", name))) {
        return word.substr(name.size() + 1);
    }
    return word.starts_with(letter) ? std::optional(word.substr(letter.size())) : std::nullopt;
}

std::optional<Strings> after_env(const Strings& words, Program& program) {
    std::size_t next = 1;
    for (; next < words.size() && words[next].starts_with('-') && words[next] != "--"; ++next) {
        if (words[next] == "-" || words[next] == "-i" || words[next] == "--ignore-environment") {
            program.clears_environment = true;
            program.environment_changes.clear();
        } else if (const auto name = option_value(words, next, "-u", "--unset")) {
            program.environment_changes[*name] = std::nullopt;
        } else if (const auto folder = option_value(words, next, "-C", "--chdir")) {
            program.directory = join_path(program.directory, *folder);
        } else if (const auto text = option_value(words, next, "-S", "--split-string");
                   text && text->find_first_of("\\\"'$#") == std::string::npos) {
            Strings expanded =
                split(fmt::format("env {}", replace_all(replace_all(*text, "\t", " "), "\r", " ")), ' ');
            std::ranges::copy(from(words, next + 1), std::back_inserter(expanded));
            return after_env(expanded, program);
        } else {
            return std::nullopt;
        }
    }
    next += next < words.size() && words[next] == "--" ? 1 : 0;
    for (; next < words.size() && contains(words[next], "="); ++next) {
        const std::size_t equals = words[next].find('=');
        program.environment_changes[words[next].substr(0, equals)] = words[next].substr(equals + 1);
    }
    return from(words, next);
}

}  // namespace

std::optional<Strings> strip_prefix(const Strings& words, Program& program) {
    const std::string name = file_name(words.front());
    std::optional<Strings> rest;
    if (name == "env") {
        rest = after_env(words, program);
    } else if (name == "torch-env" && words.size() > 1 && words[1] == "bind") {
        rest = from(words, static_cast<std::size_t>(std::ranges::find(words, "--") - words.begin()) + 1);
    } else if (const auto* prefix = std::ranges::find(prefixes, name, &Prefix::name);
               prefix != prefixes.end()) {
        rest = after_options(words, *prefix);
    }
    return rest && !rest->empty() ? rest : std::nullopt;
}

}  // namespace torch_env::program
