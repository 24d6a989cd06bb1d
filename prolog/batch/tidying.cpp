// find and xargs, with which scripts tidy up.
#include <algorithm>

#include "batch/shell.hpp"
#include "program/prefix.hpp"

namespace torch_env::batch {

std::optional<Value> removed_by_find(const Values& words) {
    const Strings all = shown(words);
    const auto name = std::ranges::find(all, "-name");
    const auto acts = [](const std::string& word) {
        return is_one_of(word, "-o -or ! -not , -exec -execdir -ok -delete -fprint");
    };
    const auto action = std::ranges::find_if(all, acts);
    const bool removes =
        action != all.end() && std::none_of(action + 1, all.end(), acts) &&
        (*action == "-delete" || (*action == "-exec" && action + 1 != all.end() && action[1] == "rm"));
    if (!removes || action - name < 2 || name[1].find_first_of("?[\\") != std::string::npos) {
        return std::nullopt;
    }
    // Not an option such as -L, which comes before the folders.
    const auto is_test = [](const std::string& word) { return word.size() > 3 && word.starts_with('-'); };
    const bool has_one_folder = !all[1].starts_with('-') && is_test(all[2]);
    if (!has_one_folder && !is_test(all[1])) {
        return std::nullopt;
    }
    const std::string gap(1, Value::gap);
    return (has_one_folder ? words[1] : Value(".")) + "/" + gap +
           replace_all(Value::from_shown(name[1]).raw(), "*", gap);
}

std::optional<Values> command_of_xargs(const Values& words) {
    if (words[0].raw() != "xargs") {
        return std::nullopt;
    }
    std::string mark;  // that each item replaces
    std::size_t next = 1;
    for (; next < words.size() && words[next].raw().starts_with('-'); ++next) {
        const std::string& word = words[next].raw();
        const std::string option = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
        if (is_one_of(option, "-I -n -P -L -d -a")) {
            const std::string value = word != option          ? word.substr(2)
                                      : ++next < words.size() ? words[next].raw()
                                                              : "";
            mark = option == "-I" ? value : mark;
        } else if (!is_one_of(word, "-0 -r -t -0r -r0 --null --no-run-if-empty") &&
                   !(word != option && is_one_of(option, "--max-args --max-procs --delimiter"))) {
            return std::nullopt;
        }
    }
    Values command = from(words, next);
    // One of the user's own may be a script that does anything.
    if (command.empty() || !command[0].is_known() || contains(command[0].raw(), "/") ||
        !Value(mark).is_known()) {
        return std::nullopt;
    }
    if (mark.empty()) {
        command.push_back(Value::any_words());
    }
    for (Value& word : std::span(command).subspan(1)) {
        if (!mark.empty() && contains(word.raw(), mark)) {
            word = replace_all(word.raw(), mark, Value::unknown().raw());
        }
    }
    // What it reads may be commands.
    program::Program ignored;
    const bool starts_another = command[0].raw() == "srun" || programs_among(shown(command)).size() > 1 ||
                                program::strip_prefix(shown(command), ignored);
    return starts_another ? std::nullopt : std::optional(command);
}

bool is_chore(const Values& words) {
    const auto runs_other = [](const Value& option, const Value& program) {
        return is_one_of(option.raw(), "-exec -execdir -ok") && !is_everyday(program.raw());
    };
    return is_everyday(words[0].raw()) && std::ranges::adjacent_find(words, runs_other) == words.end();
}

}  // namespace torch_env::batch
