// What a command that is no builtin starts: a shell, Python, or another program.
#include <algorithm>

#include "batch/file_system.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/own_run.hpp"
#include "program/prefix.hpp"
#include "program/python_line.hpp"
#include "program/shebang.hpp"

namespace torch_env::batch {
namespace {

Shells run_after_hook(const Shell& shell, const Values& words) {
    return after_child(shell, each(after_hook(subshell_of(shell)), [&words](Shell way) {
                           return way.goes_on() ? run_program(std::move(way), words) : only(std::move(way));
                       }));
}

// NAME=, if the word starts so.
std::string assigned_by(const Value& word) {
    const std::string start = word.raw().substr(0, word.raw().find_first_of(std::string{'/', Value::gap}));
    return start.substr(0, start.find('=') + 1);
}

// What is left of a command whose `\` is missing, or of an editor's screen.
bool is_stray(const Shell& shell, const Value& name) {
    const std::string& text = name.raw();
    const Value path = path_of(shell, name);
    return text.starts_with('-') || !assigned_by(name).empty() ||
           (contains(text, "/") && path.is_known() && is_directory(path.raw()) &&
            !shell.changes.touches(path.raw()));
}

// A script elsewhere on PATH is the site's or a package's, and is left alone unless it stands for Python.
Strings interpreter_for(Shell& shell, const std::string& name, const Found& found) {
    const Start& start = shell.progress->start;
    if (!found.path || !(contains(name, "/") || program::is_python_command(name) ||
                         is_inside(*found.path, start.directory) ||
                         is_inside(*found.path, join_path(start.environment.get("HOME"), "bin")))) {
        return {};
    }
    const Result<Value> head = found.doubt ? text_of_script(shell, *found.path, longest_script)
                                           : Value(read_file(*found.path, 256).value_or(""));
    // Without a #! line, bash takes a file for a script of its own. srun does not.
    const Context& at = shell.progress->at;
    if (head && head->is_known() && !head->raw().empty() && !head->raw().starts_with("#!") && at.is_bash &&
        !at.starts_step && is_plain_file(*found.path)) {
        return {"/bin/bash"};
    }
    return head ? interpreter_of(head->raw(), *found.path) : Strings{};
}

// A Python script cannot be run until `chmod` has been, but its #! line tells what will run it then. Empty
// for any other command.
Values line_after_chmod(const Shell& shell, const Values& words, const Found& found,
                        const Strings& interpreter) {
    if (!found.doubt || !found.path || !contains(words[0].raw(), "/") || interpreter.empty() ||
        !program::is_python_name(file_name(interpreter[0])) || shell.changes.touches(*found.path)) {
        return {};
    }
    const Strings first = program::shebang_words(read_file(*found.path, 256).value_or(""), *found.path);
    if (first.empty() || !first[0].starts_with('/')) {
        return {};
    }
    Values line(first.begin(), first.end());
    std::ranges::copy(words, std::back_inserter(line));
    return line;
}

// A redirection makes no file executable.
bool lacks_chmod(const Shell& shell, const std::string& path) {
    return written_file(shell, path) != nullptr && !is_executable_file(path) &&
           !may_get_new_mode(shell, path) && !shell.changes.may_add_files;
}

// A `uv sync` with nothing to do. `uv run --exact` would bring the environment to the same state.
bool is_idle_sync(const Shell& shell, const Values& words) {
    if (file_name(words[0].raw()) != "uv" || words.size() < 2 || words[1].raw() != "sync" ||
        !are_known(words) || !shell.directory.is_known() || shell.changes.after_python) {
        return false;
    }
    Strings line = shown(words);
    line[1] = "run";
    if (std::erase(line, "--inexact") == 0) {
        line.emplace_back("--exact");
    }
    line.emplace_back("python");
    const Environment environment = environment_of(shell.variables, *shell.progress);
    const auto runner = program::identify(line, environment, shell.directory.raw()).runner;
    if (!runner || runner->manifest.empty()) {
        return false;
    }
    const Strings places{runner->prefix, parent_path(runner->manifest)};
    if (std::ranges::any_of(places,
                            [&](const std::string& path) { return shell.changes.touches_inside(path); }) ||
        !shell.progress->tools.is_up_to_date(*runner, environment)) {
        return false;
    }
    std::ranges::for_each(places, [&shell](const std::string& path) { rest_on(shell, path); });
    return true;
}

// A program that is neither Python nor a shell.
Shells run_unread(Shell shell, const Values& words, const Found& found, bool is_wrapper) {
    const std::string& name = words[0].raw();
    const bool has_python = mentions_python(words);
    if (is_idle_sync(shell, words)) {
        print(shell, Value::unknown());
        return as_usual(std::move(shell));
    }
    if (is_installer(file_name(name)) && !has_python) {
        shell.changes.add_everything();
    }
    const std::string command = named(shell, words[0]);
    if (is_container_runtime(file_name(name))) {
        note_unjudged(shell, Reason::container, command + " is not found", has_python);
        shell.changes.may_change_data = shell.changes.may_add_files = shell.changes.may_add_modules = true;
        print(shell, Value::unknown());
        return as_usual(std::move(shell));
    }
    if (is_one_of(file_name(name), "zsh csh tcsh ksh fish")) {
        return cannot_follow(shell, Reason::bad_script, "the script is not for bash or sh");
    }
    if (has_python) {
        // A tool that is handed a script may rewrite it.
        for (const Value& word : is_wrapper ? Values{} : words) {
            note_write(shell, word.raw().ends_with(".py") ? word : Value(), true);
        }
        return run_unjudged_python(std::move(shell), words, Reason::wrapper,
                                   is_wrapper ? command + " is a wrapper script"
                                              : fmt::format("Python is behind {}{}", command,
                                                            found.path ? "" : ", which is not found"));
    }
    if (found.path && contains(name, "/") &&
        !contains(read_file(*found.path, 256).value_or(""), std::string(1, Value::gap))) {
        return cannot_follow(shell, Reason::other_program,
                             command + " is a script, but not for bash or Python");
    }
    return run_other_program(std::move(shell), words, Reason::other_program,
                             command + (found.path ? " is not a Python command" : " is not found"));
}

// Unlike a shell, srun looks for a name in the working folder too, and for a relative path on PATH.
std::optional<std::string> found_only_by_srun(const Shell& shell, const std::string& name) {
    if (!shell.progress->at.starts_step || name.starts_with('/') || name.starts_with('.')) {
        return std::nullopt;
    }
    for (const std::string& folder :
         contains(name, "/") ? split(shell.variables.value("PATH").raw(), ':') : Strings{"."}) {
        const std::string path = fmt::format("{}/{}", folder, name);
        if (const Found found = find_on_path(shell, path); found.path && (!found.doubt || folder == ".")) {
            return path;
        }
    }
    return std::nullopt;
}

Shells run_file(Shell shell, const Values& words) {
    const std::string& name = words[0].raw();
    const Start& start = shell.progress->start;
    Found found = find_on_path(shell, name);
    if (const auto other = found.path || found.doubt ? std::nullopt : found_only_by_srun(shell, name)) {
        Values line = words;
        line[0] = *other;
        return run_file(std::move(shell), line);
    }
    const bool has_python = mentions_python(words);
    const Strings interpreter = interpreter_for(shell, name, found);
    const bool is_script = !interpreter.empty() && is_shell(interpreter[0]);
    if (contains(name, "/") && found.path && lacks_chmod(shell, *found.path)) {
        note_mistake(shell, Mistake::Kind::not_executable, *found.path, name);
    }
    if (const Values line = line_after_chmod(shell, words, found, interpreter); !line.empty()) {
        return run_program(std::move(shell), line);
    }
    // The #! line may leave it to `env` to find Python.
    if (!found.doubt && !interpreter.empty() && !is_script) {
        found.doubt = find_on_path(shell, interpreter[0]).doubt;
    }

    if (shell.lost || (found.doubt && !is_script)) {
        const Reason reason = found.doubt.value_or(Reason::unknown_value);
        const std::string why =
            reason == Reason::changed_files
                ? fmt::format("{} may install or change {}", writer_of(shell, found.path.value_or("")),
                              named(shell, words[0]))
                : fmt::format("where {} is found is known only when the script runs", named(shell, words[0]));
        return has_python ? run_unjudged_python(std::move(shell), words, reason, why)
               : contains(name, "/") || reason == Reason::changed_files
                   ? cannot_follow(shell, reason, why)
                   : run_other_program(std::move(shell), words, Reason::other_program, why);
    }
    if (const std::string path = path_of(shell, words[0]).raw();
        !found.path &&
        (is_supposed(shell, path) || (contains(name, "/") && !program::is_python_command(file_name(name)) &&
                                      !exists(path) && !may_be_made(shell, path) && looks_at(shell, path)))) {
        return run_absent(std::move(shell), path, words[0]);
    }
    if (const std::string path = path_of(shell, words[0]).raw();
        !found.path && !has_python && contains(name, "/") && is_plain_file(path) &&
        !may_be_made(shell, path) && looks_at(shell, path)) {
        note_mistake(shell, Mistake::Kind::not_executable, path, name);
        return with_status(std::move(shell), some_failure());
    }
    program::Program program =
        program::identify(shown(words), environment_of(shell.variables, *shell.progress),
                          shell.directory.is_known() ? shell.directory.raw() : start.directory);
    if (program.runner && program.runner->prefix.empty()) {
        note_unjudged(shell, Reason::wrapper, program.reason, has_python);
        shell.changes.add_everything();
        print(shell, Value::unknown());
        return with_outcome(std::move(shell), std::nullopt);
    }
    // The nodes may have it, so what it would install still counts.
    if (!found.path && is_one_of(name, "pip pip3")) {
        program.kind = program::Kind::not_found;
        program.target = {program::Target::Type::module, "pip", shown(from(words, 1))};
    }
    const bool is_absent_python =
        program.kind == program::Kind::not_found &&
        (has_python || program.launcher || program.target.type == program::Target::Type::module);
    if (!found.doubt && ((program.kind == program::Kind::python && !program.wrapped) ||
                         program.kind == program::Kind::container || is_absent_python)) {
        return run_python(std::move(shell), words, std::move(program));
    }
    if (is_script) {
        Values line(interpreter.begin(), interpreter.end());
        line.emplace_back(contains(name, "/") ? name : *found.path);
        std::ranges::copy(from(words, 1), std::back_inserter(line));
        return run_shell(shell, line, std::nullopt);
    }
    return run_unread(std::move(shell), words, found, program.wrapped);
}

// What runs from a copy, or from a folder that is yet to be made, is judged by what is there now.
Shells run_as_things_are(Shell shell, Values words) {
    const auto is_missing = [](const Value& folder) {
        return folder.is_known() && !is_directory(folder.raw());
    };
    if (shell.lost || !mentions_python(words) ||
        !(shell.progress->has_copies || is_missing(shell.directory))) {
        // A script of the shell's goes on in that folder.
        return run_file(std::move(shell), words);
    }
    Shell child = subshell_of(shell);
    const Value program = words[0];
    turn_to_originals(child, words);
    if (words[0] != program && may_get_new_mode(shell, program.raw())) {
        note_new_mode(child, words[0], true);  // which the copy may have got
    }
    for (Value& word : words) {
        const bool is_code = &word == words.data() || word.raw().ends_with(".py");
        if (is_code && word.raw().starts_with("../") && is_missing(child.directory)) {
            word = path_of(child, word);
        }
    }
    child.directory = is_missing(child.directory) ? Value::unknown() : child.directory;
    return after_child(shell, run_file(std::move(child), words));
}

}  // namespace

Shells run_absent(Shell shell, const std::string& path, const Value& name) {
    if (is_supposed(shell, path)) {
        return {};
    }
    note_mistake(shell, Mistake::Kind::program, path, name.raw());
    return with_status(std::move(shell), "127");
}

Values as_values(const Strings& rest, const Values& words) {
    Values values = from(words, words.size() - std::min(rest.size(), words.size()));
    if (shown(values) != rest) {
        values.clear();
        std::ranges::transform(rest, std::back_inserter(values), Value::from_shown);
    }
    return values;
}

Shells run_program(Shell shell, const Values& words) {
    const std::string name = file_name(words[0].raw());
    const Scope scope(*shell.progress);
    program::Program prefix;
    if (++scope.at.depth > 2 * Grammar::deepest_nesting) {
        return cannot_follow(shell, Reason::limit, "commands are nested too deeply");
    }
    if (const std::optional<Strings> rest = program::strip_prefix(shown(words), prefix)) {
        Shell child = subshell_of(shell);
        const Environment all =
            prefix.clears_environment ? environment_of(shell.variables, *shell.progress) : Environment();
        child.variables.apply(all.changes_to({}));
        child.variables.apply(prefix.environment_changes);
        child.functions = prefix.clears_environment ? Table() : child.functions;
        if (!prefix.directory.empty()) {
            child.directory = folder_to_start_in(shell, prefix.directory);
        }
        return after_child(shell, run_program(std::move(child), as_values(*rest, words)));
    }
    // Under another site.lua, the line's profile may be another.
    if (const auto run = program::read_own_run(shown(words));
        run && Value::from_shown(run->profile).is_known() &&
        shell.variables.passed_on("TORCH_ENV_CONFIG").value_or("") ==
            Value(shell.progress->start.environment.get("TORCH_ENV_CONFIG"))) {
        Shell child = subshell_of(shell);
        child.variables.apply({{std::string(program::profile_of_line), run->profile}});
        return after_child(shell, run_program(std::move(child), as_values(run->command, words)));
    }
    shell.progress->reading.sets_limits = shell.progress->reading.sets_limits || name == "ulimit";
    if (name == "srun") {
        return run_step(shell, words);
    }
    if (std::optional<Shells> results =
            is_one_of(name, "mpirun mpiexec") ? run_mpi(shell, words) : std::nullopt) {
        return *std::move(results);
    }
    if (!is_everyday(name) && !is_shell(name) && !program::is_python_command(name)) {
        note_programs(shell, words);
    }
    if (std::optional<Shells> results = run_xargs(shell, words)) {
        return *std::move(results);
    }
    if (std::optional<Shells> results = run_utility(shell, words)) {
        return *std::move(results);
    }
    if (std::optional<Shells> results = ask_conda(shell, words)) {
        return *std::move(results);
    }
    if (is_shell(name)) {
        return run_shell(shell, words, std::nullopt);
    }
    if (shell.settings.conda == Settings::Conda::perhaps_base && !shell.lost) {
        return run_after_hook(shell, words);
    }
    // Only the shell takes NAME=VALUE for an assignment, and only where the script spells it out.
    const std::string assigned = assigned_by(words[0]);
    const bool is_misplaced = assigned.size() > 1 && is_name(assigned.substr(0, assigned.size() - 1)) &&
                              words.size() > 1 && !words[0].spreads;
    if (!shell.lost && (is_misplaced || (!scope.at.starts_step && is_stray(shell, words[0]))) &&
        !find_on_path(shell, words[0].raw()).path) {
        if (is_misplaced) {
            note_mistake(shell, Mistake::Kind::assignment, "", "");
        }
        return with_status(std::move(shell), some_failure());
    }
    return run_as_things_are(std::move(shell), words);
}

}  // namespace torch_env::batch
