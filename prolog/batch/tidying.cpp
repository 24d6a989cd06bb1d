// find, with which scripts tidy up.
#include <algorithm>

#include "batch/shell.hpp"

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

bool is_chore(const Values& words) {
    const auto runs_other = [](const Value& option, const Value& program) {
        return is_one_of(option.raw(), "-exec -execdir -ok") && !is_everyday(program.raw());
    };
    return is_everyday(words[0].raw()) && std::ranges::adjacent_find(words, runs_other) == words.end();
}

}  // namespace torch_env::batch
