#include "program/own_run.hpp"

#include "core/files.hpp"

namespace torch_env::program {

std::optional<OwnRun> read_own_run(const Strings& words) {
    if (words.size() < 4 || file_name(words[0]) != "torch-env" || words[1] != "run") {
        return std::nullopt;
    }
    OwnRun run;
    auto word = words.begin() + 2;
    while (word != words.end() && word->starts_with('-')) {
        const std::string option = *word++;
        const std::string name = option.substr(0, option.find('='));
        if (option == "--") {
            break;
        }
        if (option == "--dist") {
            continue;
        }
        if (!is_one_of(name, "--env --bind --preflight") || word == words.end()) {
            return std::nullopt;
        }
        const std::string value = name == option ? *word++ : option.substr(name.size() + 1);
        run.profile = name == "--env" ? value : run.profile;
    }
    run.command.assign(word, words.end());
    const bool has_profile = !run.profile.empty() && to_lower(run.profile) != "none";
    return has_profile && !run.command.empty() ? std::optional(run) : std::nullopt;
}

}  // namespace torch_env::program
