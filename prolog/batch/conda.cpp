// conda, mamba and micromamba, as shell functions and as programs.
#include <algorithm>

#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"

namespace torch_env::batch {
namespace {

// For our purposes the hook prints `conda --hook ROOT NAME ENDING`, which only this follower takes.
constexpr std::string_view hook_option = "--hook";

// P, for P/bin/conda or P/condabin/conda.
std::string root_of_program(const Shell& shell, const std::string& name) {
    const Found found = find_on_path(shell, name);
    return found.path && !found.doubt ? parent_path(parent_path(real_path(*found.path).value_or(*found.path)))
                                      : "";
}

// No program can change its caller's variables, so the script goes on with those it has.
Shells without_conda(Shell shell, const Values& words) {
    const std::string& name = words[0].raw();
    if (words[1].raw() != "activate") {
        return with_outcome(std::move(shell), std::nullopt);
    }
    shell.remark = std::make_shared<const std::string>(
        fmt::format("`{0} activate` on line {1} does nothing, since {0} is not set up in this shell", name,
                    shell.progress->at.place.line));
    note_mistake(shell, Mistake::Kind::no_conda, name, name);
    // conda itself fails, and so does a command that is not found. A site's wrapper may not.
    const Found found = find_on_path(shell, name);
    const bool fails =
        found.path ? name == "conda" && program::is_conda_prefix(root_of_program(shell, name)) : !found.doubt;
    return fails ? with_status(std::move(shell), some_failure())
                 : with_outcome(std::move(shell), std::nullopt);
}

// What `conda env list` prints, as far as it is certain. It may know of more environments than we do.
Value list_of_environments(const Shell& shell) {
    const std::string root = root_of_conda(shell);
    const Environment environment = environment_of(shell.variables, *shell.progress);
    Value text = Value::unknown() + "\n";
    if (shell.lost || !program::is_conda_prefix(root)) {
        return text;
    }
    const auto add = [&](const std::string& name, const std::string& prefix) {
        if (program::is_conda_prefix(prefix) && !shell.changes.touches(prefix)) {
            text += fmt::format("{0} {1} {2}\n{1}\n", name, Value::gap, prefix);
        }
    };
    for (const std::string& folder :
         {join_path(root, "envs"), join_path(environment.get("HOME"), ".conda/envs")}) {
        for (const std::string& name : names_in(folder)) {
            add(name, join_path(folder, name));
        }
    }
    for (const std::string& prefix : program::listed_by_conda(environment)) {
        add(Value::unknown().raw(), prefix);
    }
    text.hides_syntax = true;
    return text;
}

}  // namespace

std::string root_of_conda(const Shell& shell) {
    const Value program = shell.variables.value("CONDA_EXE");
    return !shell.settings.conda_root.empty()
               ? shell.settings.conda_root
               : root_of_program(shell, program.raw().empty() ? "conda" : program.raw());
}

// As conda.sh does.
void set_up_conda(Shell& shell, const std::string& root) {
    shell.settings.has_conda = true;
    shell.settings.conda_root = root;
    shell.variables.apply({{"CONDA_EXE", root + "/bin/conda"}, {"CONDA_PYTHON_EXE", root + "/bin/python"}});
    if (shell.variables.get("CONDA_SHLVL").items.empty()) {
        shell.variables.apply({{"CONDA_SHLVL", "0"}});
        assign(shell, "PATH", Value(root + "/condabin:") + shell.variables.value("PATH"));
    }
}

std::optional<Shells> ask_conda(Shell& shell, const Values& words) {
    const std::string name = file_name(words[0].raw());
    if (!is_one_of(name, "conda mamba micromamba") || words.size() < 2) {
        return std::nullopt;
    }
    const Strings arguments = shown(from(words, 1));
    const bool wants_hook = arguments[0].starts_with("shell") && contains(arguments, "hook");
    if (wants_hook || arguments == Strings{"info", "--base"}) {
        const bool is_own = words[0].raw() == name && !shell.settings.conda_root.empty();
        const std::string root = name != "conda" ? shell.variables.value("MAMBA_ROOT_PREFIX").raw()
                                 : is_own        ? shell.settings.conda_root
                                                 : root_of_program(shell, words[0].raw());
        const Found found = find_on_path(shell, words[0].raw());
        if (!is_own && !shell.settings.has_conda && !found.path && !found.doubt && !shell.lost) {
            for (const std::string& folder : split(shell.variables.value("PATH").raw(), ':')) {
                rest_on(shell, path_of(shell, contains(words[0].raw(), "/") ? words[0] : folder).raw());
            }
            return with_status(std::move(shell), "127");
        }
        if (root.empty() || !Value(root).is_known() ||
            (name == "conda" && !is_directory(root + "/conda-meta"))) {
            print(shell, Value::unknown());
            return as_usual(std::move(shell));
        }
        rest_on(shell, root);
        print(shell, wants_hook ? fmt::format("conda {} {} {} {}\n", hook_option, shell_quote(root), name,
                                              name == "conda" ? ending_of_hook(shell, root) : "nothing")
                                : root);
        return with_status(std::move(shell), "0");
    }
    const std::string verb = arguments[0] == "env" && arguments.size() > 1 ? arguments[1] : arguments[0];
    if (!is_one_of(verb, "info list export search clean config init activate deactivate") ||
        (verb == "config" && arguments[0] == "env")) {
        return std::nullopt;
    }
    // Of its settings, only where it keeps environments and which it activates bear on us. `init` adds to a
    // file that may have it.
    const std::string bashrc = join_path(shell.variables.value("HOME").raw(), ".bashrc");
    if (verb == "config" &&
        (contains(arguments, "envs_dirs") || contains(join(arguments, " "), "_activat"))) {
        note_write(shell, shell.variables.value("HOME") + "/.condarc");
    } else if (verb == "init" && !contains(read_file(bashrc).value_or(""), "conda initialize")) {
        note_write(shell, bashrc);
    }
    const bool lists = name == "conda" && shell.progress->at.captures &&
                       is_one_of(join(arguments, "_"), "env_list info_--envs info_-e");
    print(shell, lists ? list_of_environments(shell) : Value::unknown());
    return as_usual(std::move(shell));
}

Shells conda(Shell shell, const Values& words) {
    Settings& settings = shell.settings;
    const std::string verb = words.size() > 1 ? words[1].raw() : "";
    if (verb == hook_option && words.size() == 5) {
        if (words[3].raw() == "conda") {
            set_up_conda(shell, words[2].raw());
        } else if (shell.variables.get("MAMBA_EXE").items.empty()) {
            shell.variables.set("MAMBA_EXE", Variable::unknown());
        }
        settings.has_conda = true;
        settings.conda_root = settings.conda_root.empty() ? words[2].raw() : settings.conda_root;
        return settings.conda == Settings::Conda::known && !shell.lost
                   ? end_hook(std::move(shell), words[4].raw())
                   : with_status(std::move(shell), "0");
    }
    if (!is_one_of(verb, "activate deactivate")) {
        Values whole = words;
        if (words[0].raw() == "conda" && settings.has_conda && !settings.conda_root.empty()) {
            whole[0] = settings.conda_root + "/bin/conda";
        }
        return run_program(std::move(shell), whole);
    }
    if (shell.lost) {
        return as_usual(std::move(shell));
    }
    if (!settings.has_conda) {
        return without_conda(std::move(shell), words);
    }
    if (verb == "deactivate") {
        return each(after_hook(std::move(shell)), [](Shell way) {
            return way.goes_on() && !way.lost ? leave_conda(std::move(way)) : only(std::move(way));
        });
    }
    return enter_conda(std::move(shell), words.size() == 2   ? "base"
                                         : words.size() == 3 ? words[2]
                                                             : Value::unknown());
}

}  // namespace torch_env::batch
