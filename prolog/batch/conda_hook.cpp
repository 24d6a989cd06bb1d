// Which environment conda's shell hook leaves active.
#include <algorithm>

#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/activation.hpp"

namespace torch_env::batch {
namespace {

// What conda's settings say of activation, without blanks, quotes or comments: "auto_activate:false".
Strings activation_settings(const Shell& shell, const std::string& root) {
    const Environment environment = environment_of(shell.variables, *shell.progress);
    Strings lines;
    for (const std::string& file : program::conda_settings({root}, environment)) {
        std::ranges::copy(split_lines(file.ends_with(".mambarc") ? "" : read_file(file).value_or("")),
                          std::back_inserter(lines));
    }
    for (const auto& [name, value] : environment.variables()) {
        if (name.starts_with("CONDA_")) {
            lines.push_back(fmt::format("{}:{}", name.substr(name.find('_') + 1), value));
        }
    }
    Strings said;
    for (std::string line : lines) {
        line = to_lower(line.substr(0, line.find('#')));
        std::erase_if(line, [](char letter) { return contains(" \t\"'{}", std::string_view(&letter, 1)); });
        std::ranges::copy_if(split(line, ','), std::back_inserter(said), [](const std::string& setting) {
            return contains(setting, "auto_activate") || contains(setting, "default_activation_env");
        });
    }
    return said;
}

}  // namespace

std::string ending_of_hook(const Shell& shell, const std::string& root) {
    const Strings said = activation_settings(shell, root);
    const auto all_say = [&said](std::string_view values) {
        return std::ranges::all_of(said, [values](const std::string& setting) {
            return setting.starts_with("auto_activate") &&
                   is_one_of(setting.substr(setting.find(':') + 1), values);
        });
    };
    const auto names_one = [](const std::string& setting) { return setting.starts_with("default"); };
    return std::ranges::any_of(said, names_one)                                       ? "another"
           : shell.changes.touches(shell.variables.value("HOME").raw() + "/.condarc") ? "either"
           : all_say("true yes on y 1")                                               ? "base"
           : all_say("false no off n 0")                                              ? "nothing"
                                                                                      : "either";
}

Shells end_hook(Shell shell, const std::string& ending) {
    if (ending == "base") {
        return enter_conda(std::move(shell), "base");
    }
    if (ending == "another") {
        return lost(std::move(shell), Reason::module, "conda's settings name a default environment");
    }
    shell.settings.conda = ending == "either" ? Settings::Conda::perhaps_base : shell.settings.conda;
    return with_status(std::move(shell), "0");
}

Shells after_hook(Shell shell) {
    if (shell.settings.conda != Settings::Conda::perhaps_base) {
        return only(std::move(shell));
    }
    shell.settings.conda = Settings::Conda::known;
    Shells ways = only(shell);
    for (Shell& in_base : enter_conda(shell, "base")) {
        append(ways, with_status(std::move(in_base), shell.status));
    }
    return settle(std::move(ways));
}

}  // namespace torch_env::batch
