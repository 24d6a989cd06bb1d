// The lines that set up an environment: `source`, and conda's activation.
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "batch/activation.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "script/search.hpp"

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

Shells source_file(Shell shell, const std::string& path, const Values& words) {
    const Result<Value> text = text_of_script(shell, path, longest_sourced_file);
    if (!text && text.error().kind == ErrorKind::missing) {
        if (is_supposed(shell, path)) {
            return {};
        }
        if (shell.settings.conda != Settings::Conda::known && !contains(words[1].raw(), "/")) {
            return lost(std::move(shell), Reason::module, "which conda environment is on PATH is not known");
        }
        note_mistake(shell, Mistake::Kind::sourced_file, path, words[1].raw());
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

Shells source_on_each(Shells ways, const std::string& path) {
    return settle(each(std::move(ways), [&path](Shell way) {
        return way.goes_on() && !way.lost ? source_file(std::move(way), path, {".", path})
                                          : only(std::move(way));
    }));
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
    for (const std::string& name : names_in(folder)) {
        if (name.ends_with(".sh")) {
            trial = source_on_each(std::move(trial), join_path(folder, name));
        }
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

// The scripts that are not followed may still set what the job script reads.
Strings set_by_unread_scripts(const Activation& activation) {
    const std::string folder = join_path(activation.prefix, "etc/conda/activate.d");
    Strings variables;
    const auto note = [&variables](std::string_view variable) {
        if (!steers_python(variable)) {
            variables.emplace_back(variable);
        }
        return false;  // to be asked of the rest
    };
    for (const std::string& name : names_in(folder)) {
        if (const std::string file = join_path(folder, name);
            name.ends_with(".sh") && !contains(activation.scripts, file)) {
            script::may_change(plain_text(file, longest_sourced_file), note);
        }
    }
    return variables;
}

Shells activate(Shell shell, const Environment& before, const Activation& activation) {
    rest_on(shell, activation.prefix);
    shell.variables.apply(before.changes_to(activation.environment));
    shell.settings.conda = Settings::Conda::known;
    if (shell.settings.nounset) {
        try_package_scripts(shell, activation.prefix);
    }
    Shells shells = with_status(std::move(shell), "0");
    for (const std::string& script : activation.scripts) {
        shells = source_on_each(std::move(shells), script);
    }
    for (const std::string& name : set_by_unread_scripts(activation)) {
        for (const Shell& way : shells) {
            way.progress->overridden.insert({{name, ""}, {name, way.variables.value(name).raw()}});
        }
    }
    return shells;
}

// conda's settings may name a folder of environments in a form of YAML that we do not read.
bool may_know_more(const std::string& name, const std::string& root, const Environment& environment) {
    const auto is_unread = [](const std::string& file) {
        const std::string text = read_file(file).value_or("");
        return contains(text, "envs_") && program::envs_dirs_in(file).empty();
    };
    return std::ranges::any_of(program::conda_settings({root}, environment), is_unread) ||
           std::ranges::count(program::listed_by_conda(environment), name, file_name) > 0 ||
           !program::conda_environments_named(name, program::conda_roots(environment), environment).empty();
}

}  // namespace

Shells enter_conda(Shell shell, const Value& name) {
    // What lies below matters after `conda deactivate`.
    if (shell.settings.conda == Settings::Conda::perhaps_base) {
        return each(after_hook(std::move(shell)), [&name](Shell way) {
            return way.goes_on() && !way.lost ? enter_conda(std::move(way), name) : only(std::move(way));
        });
    }
    const Environment before = environment_of(shell.variables, *shell.progress);
    const Value path = path_of(shell, name);
    const bool is_path = contains(name.raw(), "/");
    // conda expands ~ and variables by itself.
    if (!name.is_known() || (is_path && !path.is_known()) || name.raw().empty() ||
        name.raw().find_first_of("-~") == 0 || contains(name.raw(), "$")) {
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
    const bool is_absent = !activation && activation.error().kind == ErrorKind::missing && !root.empty() &&
                           !(is_path ? exists(path.raw()) : may_know_more(name.raw(), root, before));
    if (is_changed || !is_absent) {
        return lost(std::move(shell), Reason::module,
                    is_changed ? "an earlier line may make or change the conda environment"
                               : activation.error().message);
    }
    for (const std::string& place : is_path ? Strings{path.raw()} : program::conda_folders({root}, before)) {
        rest_on(shell, place);
    }
    note_mistake(shell, Mistake::Kind::environment, is_path ? path.raw() : name.raw(), name.raw());
    return with_status(std::move(shell), "1");
}

Shells leave_conda(Shell shell) {
    const Environment before = environment_of(shell.variables, *shell.progress);
    const std::string below = program::conda_environment_below(before);
    Activation activation{below, before, program::steering(program::conda_scripts(below, before))};
    const auto is_known = [&shell](const char* name) { return shell.variables.value(name).is_known(); };
    if (shell.settings.conda == Settings::Conda::unknown || !activation.scripts.empty() ||
        !std::ranges::all_of(std::array{"PATH", "CONDA_PREFIX", "CONDA_SHLVL"}, is_known) ||
        !Value::from_shown(below).is_known()) {
        shell.settings.conda = Settings::Conda::unknown;
        return with_status(std::move(shell), "0");
    }
    program::leave_conda(activation.environment);
    shell.variables.apply(before.changes_to(activation.environment));
    return with_status(std::move(shell), "0");
}

Shells source(Shell shell, const Values& words) {
    if (const auto original = words.size() == 2 && words[1].raw().ends_with("bin/activate")
                                  ? original_of(shell, words[1])
                                  : std::nullopt) {
        return source(std::move(shell), {words[0], *original});
    }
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
    if (const std::string prefix = parent_path(parent_path(path)); program::is_venv(prefix)) {
        rest_on(shell, real_path(prefix).value_or(prefix));
        rest_on(shell, program::tidy_path("", prefix));
    }
    if (const std::string root = conda_root_of(path); !root.empty()) {
        set_up_conda(shell, root);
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
        set_up_modules(shell);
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
        shells = settle(each(std::move(shells), [&file](Shell way) {
            const std::string path = way.goes_on() && !way.lost ? file(way) : "";
            return exists(path) ? source(std::move(way), {".", path}) : only(std::move(way));
        }));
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
