// The lines that set up an environment: source, and the activation of a venv or of conda's.
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "batch/activation.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t longest_sourced_file = std::size_t{1} << 20U;

// Named under /etc, and really a file that only root can replace. Links from there to /usr or /opt are usual.
bool is_system_file(const std::string& path, const std::string& home) {
    const std::string real = is_inside(path, "/etc") ? real_path(path).value_or("") : "";
    if (real.empty() || (home != "/" && is_inside(real, home)) ||
        (contains(path, "/../") && !is_inside(real, "/etc"))) {
        return false;
    }
    for (std::string part = real; part != "/"; part = parent_path(part)) {
        struct stat status {};
        if (stat(part.c_str(), &status) != 0 || status.st_uid != 0 || (status.st_mode & S_IWOTH) != 0) {
            return false;
        }
    }
    return true;
}

// Unlike a command, a sourced file need not be executable.
Value find_sourced(const Shell& shell, const Value& name) {
    const Value search = contains(name.raw(), "/") ? Value() : shell.variables.value("PATH");
    for (const std::string& folder : split(search.raw(), ':')) {
        Value path = path_of(shell, join_path(folder, name.raw()));
        if (!path.is_known() || shell.changes.touches(path.raw()) ||
            (exists(path.raw()) && !is_directory(path.raw()))) {
            return path;
        }
    }
    return path_of(shell, name);
}

Shells source_file(Shell shell, const std::string& path, const Values& words) {
    const Result<Value> text = text_of_script(shell, path, longest_sourced_file);
    if (!text && text.error().kind == ErrorKind::missing) {
        if (is_supposed(shell, path)) {
            return {};
        }
        const bool activates = file_name(path) == "activate";
        note_mistake(shell, activates ? Mistake::Kind::activate_script : Mistake::Kind::sourced_file, path,
                     words[1].raw());
        // Only bash goes on.
        if (!shell.progress->at.is_bash) {
            end_shell(shell, some_failure());
        }
        return with_status(std::move(shell), "1");
    }
    if (!text) {
        const Reason reason =
            text.error().kind == ErrorKind::other ? Reason::changed_files : Reason::unread_lines;
        return lost(std::move(shell), reason, "the sourced file " + text.error().message);
    }
    const Scope scope(*shell.progress);
    scope.at.in_sourced_file = true;
    scope.at.input = Value::unknown();
    const Variable arguments = shell.variables.get("@");
    const Variable outer = shell.variables.get("BASH_SOURCE");
    const bool has_arguments = words.size() > 2 && scope.at.is_bash;
    if (has_arguments) {
        set_arguments(shell, from(words, 2));
    }
    const std::size_t given = shell.variables.get("@").hash();
    const bool is_searched = !contains(words[1].raw(), "/") && path_of(shell, words[1]).raw() != path;
    shell.variables.set("BASH_SOURCE", {{is_searched ? path : words[1]}});
    Shells results = run_text(std::move(shell), *text, path);
    for (Shell& result : results) {
        result.flow = result.flow == Shell::Flow::returned ? Shell::Flow::on : result.flow;
        result.variables.set("BASH_SOURCE", outer);
        if (has_arguments) {
            // Those that the file has set stay, but for inside a function.
            const bool is_as_given = result.variables.get("@").hash() == given;
            set_arguments(result, is_as_given ? arguments.items : Values{Value::any_words()});
        }
    }
    return results;
}

// Under `set -u` any package's script may end the job. Those that cannot steer Python count only for that.
void try_package_scripts(Shell& shell, const std::string& prefix) {
    const std::string folder = join_path(prefix, "etc/conda/activate.d");
    Progress& progress = *shell.progress;
    const std::vector<Unjudged> unjudged = progress.reading.unjudged;
    const std::size_t events = progress.reading.events.size();
    const std::size_t mistakes = progress.reading.mistakes.size();
    const std::size_t commands = progress.reading.commands.size();
    const Scope scope(progress);
    scope.at.in_package_script = true;
    Shells trial = only(shell);
    for (const DirectoryEntry& entry : list_directory(folder).value_or(std::vector<DirectoryEntry>{})) {
        const std::string path = join_path(folder, entry.name);
        Shells next;
        for (Shell& way : trial) {
            const bool is_read = way.goes_on() && !way.lost && path.ends_with(".sh");
            append(next, is_read ? source_file(std::move(way), path, {".", path}) : only(std::move(way)));
        }
        trial = settle(std::move(next));
    }
    const bool is_fatal = !trial.empty() && progress.reading.mistakes.size() > mistakes &&
                          std::ranges::all_of(trial, [](const Shell& way) {
                              return !way.goes_on() && way.succeeded() == false;
                          });
    if (is_fatal) {
        shell = merged(std::move(trial));
    } else if (progress.reading.commands.size() == commands) {
        progress.reading.events.resize(events);
        progress.reading.mistakes.resize(mistakes);
        progress.reading.unjudged = unjudged;
    }
}

Shells activate(Shell shell, const Environment& before, const Activation& activation) {
    rest_on(shell, activation.prefix);
    shell.variables.apply(before.changes_to(activation.environment));
    shell.settings.conda = Settings::Conda::known;
    if (shell.settings.nounset) {
        try_package_scripts(shell, activation.prefix);
    }
    Shells shells = with_status(std::move(shell), "0");
    const auto then = [&shells](const auto& step) {
        Shells next;
        for (Shell& way : shells) {
            append(next, way.goes_on() ? step(std::move(way)) : only(std::move(way)));
        }
        shells = settle(std::move(next));
    };
    for (const std::string& script : activation.scripts) {
        then([&script](Shell way) { return source_file(std::move(way), script, {".", script}); });
    }
    then([&activation](Shell way) { return run_text(std::move(way), activation.added); });
    return shells;
}

Shells enter_venv(Shell shell, const std::string& script) {
    // Activating one venv leaves another, and with it whatever was put on PATH since.
    if (const Variable old = shell.variables.get("_OLD_VIRTUAL_PATH");
        !old.is_presumed_unset && !old.items.empty()) {
        assign(shell, "PATH",
               old.items[0].spreads ? either(old.value(), shell.variables.value("PATH")) : old.value());
    }
    shell.variables.set("_OLD_VIRTUAL_PATH", {{shell.variables.value("PATH")}});
    shell.functions.set("deactivate", {});
    const Environment before = environment_of(shell.variables, *shell.progress);
    const Result<Activation> activation = activate_venv(script, before);
    return activation ? activate(std::move(shell), before, *activation)
                      : lost(std::move(shell), Reason::unread_lines, activation.error().message);
}

}  // namespace

Shells deactivate(Shell shell, const Values& /*words*/) {
    const Variable old = shell.variables.get("_OLD_VIRTUAL_PATH");
    if (shell.lost || old.is_presumed_unset || old.items.empty()) {
        return with_outcome(std::move(shell), std::nullopt);
    }
    assign(shell, "PATH", old.value());
    shell.variables.set("_OLD_VIRTUAL_PATH", {});
    shell.variables.set("VIRTUAL_ENV", {});
    return with_status(std::move(shell), "0");
}

Shells enter_conda(Shell shell, const Value& name) {
    const Environment before = environment_of(shell.variables, *shell.progress);
    const Value path = path_of(shell, name);
    const bool is_path = contains(name.raw(), "/");
    if (!name.is_known() || (is_path && !path.is_known())) {
        return lost(std::move(shell), Reason::module,
                    "the conda environment is known only when the script runs");
    }
    const std::string root = root_of_conda(shell);
    const Result<Activation> activation = activate_conda(name.raw(), root, before, shell.directory.raw());
    const bool is_changed = shell.changes.touches(join_path(before.get("HOME"), ".condarc")) ||
                            (activation ? shell.changes.touches(activation->prefix + "/etc")
                                        : is_path && may_be_made(shell, path.raw()));
    if (activation && !is_changed) {
        return activate(std::move(shell), before, *activation);
    }
    // conda also has settings for the whole site, and lists what it has made elsewhere.
    const std::string listed =
        read_file(join_path(before.get("HOME"), ".conda/environments.txt")).value_or("");
    const bool is_absent = !activation && activation.error().kind == ErrorKind::missing && !root.empty() &&
                           (is_path ? !exists(path.raw())
                                    : !contains(listed, "/" + name.raw() + "\n") && !exists("/etc/conda") &&
                                          !exists(join_path(before.get("HOME"), ".config/conda")));
    if (is_changed || !is_absent) {
        return lost(std::move(shell), Reason::module,
                    is_changed ? "an earlier line may make or change the conda environment"
                               : activation.error().message);
    }
    rest_on(shell, is_path ? path.raw() : root);
    note_mistake(shell, Mistake::Kind::environment, is_path ? path.raw() : name.raw(), name.raw());
    return with_status(std::move(shell), "1");
}

Shells source(Shell shell, const Values& words) {
    const Value found =
        words.size() > 1 && words[1].is_known() ? find_sourced(shell, words[1]) : Value::unknown();
    if (!found.is_known() || shell.lost) {
        return lost(std::move(shell), Reason::unknown_value,
                    "the sourced file is known only when the script runs");
    }
    const std::string& path = found.raw();
    if (shell.changes.touches(path)) {
        return source_file(std::move(shell), path, words);
    }
    rest_on(shell, path);
    if (is_venv_script(path) && exists(path)) {
        return enter_venv(std::move(shell), path);
    }
    if (const std::string root = conda_root_of(path); !root.empty()) {
        shell.settings.has_conda = true;
        shell.settings.conda_root = root;
        // With no argument of its own, bin/activate sees the script's.
        const Values names =
            words.size() > 2 && shell.progress->at.is_bash ? from(words, 2) : shell.variables.get("@").items;
        return !path.ends_with("activate")
                   ? with_status(std::move(shell), "0")
                   : enter_conda(std::move(shell), names.empty()       ? "base"
                                                   : names.size() == 1 ? names[0]
                                                                       : Value::unknown());
    }
    if (is_module_setup(path) && exists(path)) {
        shell.settings.has_module = true;
        return with_status(std::move(shell), "0");
    }
    if (shell.progress->at.is_bash && is_system_file(path, shell.variables.value("HOME").raw())) {
        return source_system_file(std::move(shell), path);
    }
    if (is_inside(path, "/etc")) {
        rest_on(shell, real_path(path).value_or(path));
        // The nodes may have other files there.
        if (!exists(path) && !shell.progress->start.on_node) {
            return lost(std::move(shell), Reason::module, "the sourced file is not on this host");
        }
    }
    return source_file(std::move(shell), path, words);
}

Shells read_startup_files(Shell shell, bool is_login) {
    const Environment environment = environment_of(shell.variables, *shell.progress);
    const bool is_bash = shell.progress->at.is_bash;
    const Environment::Variables& all = environment.variables();
    for (auto entry = all.lower_bound("BASH_FUNC_");
         is_bash && entry != all.end() && entry->first.starts_with("BASH_FUNC_"); ++entry) {
        if (const std::string name = entry->first.substr(10, entry->first.find_first_of("%(") - 10);
            !is_function(shell, name)) {
            import_function(shell, name, entry->second);
        }
    }
    Shells shells = only(std::move(shell));
    const auto read = [&shells](const std::function<std::string(const Shell&)>& file) {
        Shells next;
        for (Shell& way : shells) {
            const std::string path = way.goes_on() && !way.lost ? file(way) : "";
            append(next, exists(path) ? source(std::move(way), {".", path}) : only(std::move(way)));
        }
        shells = settle(std::move(next));
    };
    if (is_login) {
        read([](const Shell&) { return "/etc/profile"; });
        read([&](const Shell&) {
            const Strings names =
                is_bash ? Strings{".bash_profile", ".bash_login", ".profile"} : Strings{".profile"};
            const auto path = [&](const std::string& name) {
                return join_path(environment.get("HOME"), name);
            };
            const auto first = std::ranges::find_if(names, exists, path);
            return first == names.end() ? "" : path(*first);
        });
    }
    read([is_bash](const Shell& way) { return is_bash ? way.variables.value("BASH_ENV").raw() : ""; });
    return shells;
}

}  // namespace torch_env::batch
