// Python's command lines: those that install, those that cannot be judged, and those that are handed on.
#include <algorithm>

#include "batch/file_system.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/own_run.hpp"
#include "program/python_line.hpp"
#include "program/snippet.hpp"

namespace torch_env::batch {
namespace {

using TargetType = program::Target::Type;

// It fails, whatever it is asked and in whichever folder.
bool is_absent_command(const program::Program& program) {
    return program.kind == program::Kind::not_found && !contains(program.name, "/") &&
           (program::is_python_name(program.name) || program.launcher);
}

// Nothing unless the command is one that installs.
std::optional<Shells> run_installer(Shell& shell, const Values& words, const program::Program& program) {
    if (is_absent_command(program)) {
        return std::nullopt;
    }
    const std::string tool = to_lower(program::tool_name(program.target));
    const bool has_file =
        program.target.type == TargetType::script || program.target.type == TargetType::module;
    if (has_file && (tool == "pip" || tool.starts_with("pip3") || tool == "pip.pyz")) {
        if (!run_pip(shell, program)) {
            return with_status(std::move(shell), "1");
        }
    } else if (has_file && is_one_of(tool, "venv virtualenv")) {
        make_venv(shell, program,
                  from(words, words.size() - std::min(words.size(), program.target.arguments.size())));
    } else if (has_file && (is_installer(tool) || is_one_of(tool, "build ensurepip get-pip.py setup.py") ||
                            tool.starts_with("install"))) {
        shell.changes.add_everything();
    } else {
        return std::nullopt;
    }
    add_event(shell, Event::Kind::chore);
    return as_usual(std::move(shell));
}

// The script that a profiler runs in its own interpreter.
Values::const_iterator profiled_script(const Values& words, const program::Program& program) {
    const std::string tool = program::tool_name(program.target);
    const Strings& arguments = program.target.arguments;
    const bool runs_it = is_one_of(tool, "kernprof cProfile profile pyinstrument scalene viztracer") ||
                         (is_one_of(tool, "coverage memray") && !arguments.empty() && arguments[0] == "run");
    const auto is_script = [](const Value& word) { return word.raw().ends_with(".py"); };
    const bool is_plain = program.kind == program::Kind::python && !contains(arguments, "-m") &&
                          std::ranges::count_if(words, is_script) == 1;
    return runs_it && is_plain ? std::ranges::find_if(words, is_script) : words.end();
}

bool is_settled(const program::Program& program) {
    Strings words = program.flags;
    words.push_back(program.target.text);
    words.push_back(program.python_code().text);
    return std::ranges::all_of(words, &Value::is_known, Value::from_shown);
}

// Whether Python cannot be judged without knowing it. What PATH leads to has been looked at.
bool decides_python(const std::string& name) {
    return is_one_of(name,
                     "HOME PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONSAFEPATH "
                     "PYTHONINSPECT PYTHONPLATLIBDIR LD_PRELOAD LD_AUDIT GLIBC_TUNABLES") ||
           name.starts_with("EBPYTHON") || name.starts_with("PYENV") || name.starts_with("HSA_OVERRIDE");
}

// Of a command that we do not see into.
bool may_install(const Values& words) {
    const Strings all = split(replace_all(joined(words, " ").raw(), "\n", " "), ' ');
    return std::ranges::any_of(all, [&all](const std::string& word) {
        const std::string name = file_name(word);
        return is_installer(name) || is_one_of(name, "venv build ensurepip setup.py") ||
               (is_shell(name) && !contains(all, "-c")) || name.starts_with("install") ||
               name.ends_with(".sh");
    });
}

std::optional<std::pair<Reason, std::string>> why_not_judged(const Shell& shell, const Values& words,
                                                             const program::Program& program) {
    if (shell.settings.conda == Settings::Conda::unknown) {
        return {{Reason::unread_lines, "which conda environment is active after `deactivate` is not known"}};
    }
    if (!is_settled(program) || program.target.type == TargetType::standard_input) {
        return {{Reason::unknown_value, "what Python runs is known only when the script does"}};
    }
    if (const std::string name = unknown_to_python(shell); !name.empty()) {
        return {
            {Reason::unknown_value, fmt::format("the value of {} is known only when the script runs", name)}};
    }
    const program::Target& code = program.python_code();
    const Strings folders =
        split(shell.variables.passed_on("PYTHONPATH").value_or("/").raw(), ':', Empty::keep);
    const bool needs_no_folder =
        code.type == TargetType::script && code.text.starts_with('/') &&
        program::is_python_command(file_name(words[0].raw())) &&
        std::ranges::all_of(folders, [](const std::string& folder) { return folder.starts_with('/'); });
    if (!shell.directory.is_known() && !needs_no_folder && !is_absent_command(program)) {
        return {{Reason::unknown_value, "its folder is known only when the script runs"}};
    }
    if (std::ranges::any_of(
            folders, [&](const std::string& one) { return may_be_unpacked(shell, "PYTHONPATH", one); })) {
        return {{Reason::changed_files, "an earlier line may make a folder of PYTHONPATH"}};
    }
    const auto written = [&shell](const std::string& path, const char* what) {
        return std::pair(Reason::changed_files, writer_of(shell, path) + what);
    };
    const std::string packages = parent_path(parent_path(program.interpreter)) + "/lib";
    if (program.kind == program::Kind::python && shell.changes.touches_inside(packages)) {
        return written(packages, " may install packages");
    }
    if (program.kind == program::Kind::python && shell.changes.touches(program.interpreter)) {
        return written(program.interpreter, " may change Python");
    }
    if (const std::string script = join_path(program.directory, code.text);
        code.type == TargetType::script && !is_absent_command(program) && shell.changes.touches(script)) {
        return written(script, " may write what Python runs");
    }
    return std::nullopt;
}

// As after `PYTHONPATH=$(dirname $0)/..:$PYTHONPATH`, which in a job adds a folder of Slurm's.
std::optional<Value> without_spool(const Value& search) {
    const std::string first = search.raw().substr(0, search.raw().find(':'));
    const std::string below = first.substr(first.empty() ? 0 : 1);
    if (search.hint() != Value::Hint::spool || !Value(below).is_known() ||
        std::ranges::count(split(below, '/'), "..") > 1) {
        return std::nullopt;
    }
    // An empty entry is the working folder.
    const std::string rest = search.raw().substr(std::min(first.size() + 1, search.raw().size()));
    return rest.empty() && first != search.raw() ? "." : rest;
}

// Puts the image that the script has copied in the place of its copy.
bool use_original_images(Shell& shell, Values& words) {
    bool has_changed = false;
    for (Value& word : words) {
        const std::string text = word.raw();
        const std::size_t start = text.starts_with("--overlay=") ? text.find('=') + 1 : 0;
        const std::size_t end = std::min(text.find(':'), text.size());
        const std::string name = text.substr(start, end - start);
        if (const auto original = is_image_name(name) ? original_of(shell, name) : std::nullopt;
            original && !shell.changes.touches_inside(*original)) {
            word = text.substr(0, start) + *original + text.substr(end);
            has_changed = true;
        }
    }
    return has_changed;
}

// A sweep runs one program with many arguments and settings.
bool is_same_run(const Progress::Seen& seen, const Command& command, const Shell& shell,
                 const program::Program& program) {
    const Context& at = shell.progress->at;
    const auto is_alike = [&](const std::string& name) {
        const std::optional<Value> one = seen.variables.passed_on(name);
        const std::optional<Value> other = shell.variables.passed_on(name);
        const auto hides_devices = [&name](const Value& value) {
            return name.ends_with("_VISIBLE_DEVICES") && value.is_known() &&
                   value.raw().find_first_of("0123456789") != 0;
        };
        return one == other || name == "OLDPWD" || name == "CONDA_SHLVL" ||
               name.starts_with("CONDA_PREFIX_") ||
               (one && other && !steers_python(name) && name != program::profile_of_line &&
                !hides_devices(*one) && !hides_devices(*other));
    };
    return seen.program == program && command.is_directory_known == shell.directory.is_known() &&
           command.through_srun == at.in_step && command.starts_step == at.starts_step &&
           command.without_devices == at.without_devices &&
           std::ranges::all_of(seen.variables.differences(shell.variables), is_alike);
}

std::optional<std::size_t> note_command(const Shell& shell, const Values& words, program::Program program) {
    Progress& progress = *shell.progress;
    std::vector<Command>& commands = progress.reading.commands;
    program.target.arguments.clear();
    if (program.launcher && program.launcher->worker) {
        program.launcher->worker->arguments.clear();
        program.launcher->options.erase("rdzv-id");
    }
    std::size_t index = 0;
    while (index < commands.size() && !is_same_run(progress.seen[index], commands[index], shell, program)) {
        ++index;
    }
    const Context& at = progress.at;
    const bool is_new = index == commands.size();
    if (is_new && index == progress.start.most_commands) {
        return std::nullopt;
    }
    if (is_new) {
        commands.push_back(
            {.directory = shell.directory.is_known() ? shell.directory.raw() : progress.start.directory,
             .place = at.place,
             .through_srun = at.in_step,
             .without_devices = at.without_devices,
             .remark = shell.remark ? *shell.remark : "",
             .changes = shell.changes,
             .starts_step = at.starts_step,
             .is_directory_known = shell.directory.is_known(),
             .index = index,
             .step = at.step ? std::optional(*at.step) : std::nullopt});
        progress.seen.push_back({words, shell.variables, std::move(program)});
    }
    Progress::Seen& seen = progress.seen[index];
    // Words that differ before the target would be taken for another program.
    if (!is_new && seen.words != words) {
        const auto target = std::ranges::find(seen.words, seen.program.python_code().text, &Value::raw);
        const std::size_t kept = target == seen.words.end()
                                     ? seen.words.size()
                                     : static_cast<std::size_t>(target - seen.words.begin()) + 1;
        const auto other = std::ranges::find(words, seen.program.python_code().text, &Value::raw);
        const Values rest =
            either(from(seen.words, kept), other == words.end() ? Values{} : Values(other + 1, words.end()));
        seen.words.resize(kept);
        std::ranges::copy(rest, std::back_inserter(seen.words));
    }
    seen.variables.merge(shell.variables);
    seen.in_background = seen.in_background || at.copies_in_background > 0;
    progress.runs_in_background += at.copies_in_background;
    if (std::optional<Step>& step = commands[index].step; step && at.step && *step != *at.step) {
        step->is_known = step->is_known && step->options == at.step->options &&
                         std::ranges::none_of(step->environment.changes_to(at.step->environment),
                                              [](const auto& one) { return one.first.starts_with("SLURM"); });
    }
    commands[index].changes.merge(shell.changes);
    commands[index].is_tested = commands[index].is_tested || at.is_tested;
    commands[index].follows = commands.size();
    return index;
}

void note_company(Command& command, const Progress& progress) {
    const Reading& reading = progress.reading;
    const Progress::Seen& own = progress.seen[command.index];
    command.has_company = progress.runs_in_background > (own.in_background ? 1 : 0) ||
                          std::ranges::any_of(reading.unjudged, &Unjudged::is_python);
    command.is_whole_job = reading.is_complete();
    for (const Command& other : reading.commands) {
        const program::Program& program = progress.seen[other.index].program;
        const bool starts_ranks = &other != &command && (other.step || program.launcher);
        const bool may_join = starts_ranks || program.python_code() == own.program.python_code();
        command.is_whole_job = command.is_whole_job && !starts_ranks;
        command.has_company =
            command.has_company || (own.in_background && other.index > command.index && may_join);
    }
}

}  // namespace

std::string unknown_to_python(const Shell& shell) {
    for (const std::string& name : shell.variables.changed_and_steering()) {
        if (decides_python(name) && !shell.variables.passed_on(name).value_or("").is_known()) {
            return name;
        }
    }
    return "";
}

bool mentions_python(const Values& words) {
    return std::ranges::any_of(words, [](const Value& word) {
        return std::ranges::any_of(split(word.raw(), ' '), [](const std::string& piece) {
            return piece.ends_with(".py") || program::is_python_command(file_name(piece));
        });
    });
}

Shells run_unjudged_python(Shell shell, const Values& words, Reason reason, const std::string& why) {
    note_unjudged(shell, reason, why, true);
    shell.changes.after_python = shell.changes.may_add_files = shell.changes.may_add_modules = true;
    if (may_install(words)) {
        shell.changes.add_everything();
    }
    print(shell, Value::unknown());
    return with_outcome(std::move(shell), std::nullopt);
}

Shells run_python(Shell shell, Values words, program::Program program) {
    Progress& progress = *shell.progress;
    // A here-document is as good as code after -c.
    if (const std::optional<Value>& input = progress.at.input;
        program.target.type == TargetType::standard_input && input && input->is_known()) {
        const auto dash = std::ranges::find(words, "-", &Value::raw);
        words.insert(dash == words.end() ? dash : words.erase(dash), {"-c", *input});
        program =
            program::identify(shown(words), environment_of(shell.variables, progress), program.directory);
    }
    if (program.kind == program::Kind::container && use_original_images(shell, words)) {
        program =
            program::identify(shown(words), environment_of(shell.variables, progress), program.directory);
    }
    if (const auto script = profiled_script(words, program);
        script != words.end() && program.environment_changes.empty()) {
        Values direct{program.interpreter};
        direct.insert(direct.end(), script, words.cend());
        // Some of them add the working folder.
        Shell child = subshell_of(shell);
        const Value search = child.variables.passed_on("PYTHONPATH").value_or("");
        child.variables.set(
            "PYTHONPATH",
            {.items = {search + (search.raw().empty() ? "" : ":") + shell.directory}, .exported = true});
        return after_child(shell, run_program(std::move(child), direct));
    }
    if (const auto search = without_spool(shell.variables.passed_on("PYTHONPATH").value_or(""))) {
        Shell child = subshell_of(shell);
        child.variables.set("PYTHONPATH", {.items = {*search}, .exported = true});
        return after_child(shell, run_python(std::move(child), std::move(words), std::move(program)));
    }
    // The script may have gone into a folder that it has yet to make.
    if (shell.directory.is_known() && !is_directory(shell.directory.raw())) {
        shell.directory = Value::unknown();
    }
    print(shell, Value::unknown());
    if (std::optional<Shells> results = run_installer(shell, words, program)) {
        return *std::move(results);
    }
    if (const auto doubt = why_not_judged(shell, words, program)) {
        return run_unjudged_python(std::move(shell), words, doubt->first, doubt->second);
    }
    const Strings arguments = program.python_code().arguments;
    const bool is_container = program.kind == program::Kind::container;
    const bool only_reports =
        program.target.type == TargetType::nothing ||
        (program.target.type == TargetType::code && program::only_reports(program.target.text));
    const std::optional<std::size_t> index = note_command(shell, words, std::move(program));
    if (!index) {
        return run_unjudged_python(std::move(shell), words, Reason::limit,
                                   fmt::format("the script has more than {} different Python commands",
                                               progress.start.most_commands));
    }
    shell.changes.after_python = shell.changes.after_python || is_container || !only_reports;
    if (is_container && (may_install(words) || contains(shown(words), "pull"))) {
        shell.changes.add_everything();
    }
    Shell failed = shell;
    add_event(failed, Event::Kind::fails, *index);
    add_event(shell, Event::Kind::works, *index);
    // A program that is handed code may rewrite it.
    for (const std::string& argument : arguments) {
        const bool is_other_code = may_be_code(argument) && !argument.starts_with('-') && !is_container;
        note_write(shell, is_other_code ? Value::from_shown(argument) : Value(), true);
    }
    Shells results = with_status(std::move(shell), "0");
    append(results, with_status(std::move(failed), some_failure()));
    return results;
}

void finish_commands(Progress& progress) {
    for (Command& command : progress.reading.commands) {
        const Progress::Seen& seen = progress.seen[command.index];
        command.words = shown(seen.words);
        note_company(command, progress);
        for (std::size_t index = 0; index < seen.words.size(); ++index) {
            if (!seen.words[index].is_known()) {
                command.unknown_words.push_back(index);
            }
        }
        command.environment = environment_of(seen.variables, progress);
        for (const std::string& name : seen.variables.changed()) {
            if (!seen.variables.passed_on(name).value_or("").is_known()) {
                command.unknown_variables.push_back(name);
                // Python would not start with a stand-in for a number.
                if (name.starts_with("PYTHON")) {
                    command.environment.unset(name);
                }
            }
        }
    }
}

}  // namespace torch_env::batch
