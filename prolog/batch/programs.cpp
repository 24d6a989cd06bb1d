// The programs that a script starts: srun, other shells and Python.
#include <algorithm>

#include "batch/shell.hpp"
#include "batch/utilities.hpp"
#include "core/files.hpp"
#include "program/own_run.hpp"
#include "program/prefix.hpp"
#include "program/python_line.hpp"
#include "slurm/client_line.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t longest_script = std::size_t{4} << 20U;  // Slurm's own limit

bool is_shell(const std::string& word) {
    return file_name(word) == "bash" || file_name(word) == "sh";
}

bool may_install(const program::Target& target) {
    const std::string name = to_lower(program::tool_name(target));
    if (target.type == program::Target::Type::code) {
        return contains(target.text, "install");
    }
    const auto starts_it = [&name](const std::string& start) { return name.starts_with(start); };
    return is_one_of(name, "pip uv build venv") || target.type == program::Target::Type::standard_input ||
           std::ranges::any_of(split("pip3 setup install virtualenv ensurepip conda poetry", ' '), starts_it);
}

bool names_python(const std::string& word) {
    return program::is_python_command(file_name(word));
}

// Whether all that decides the verdict is known. The script's own arguments need not be.
bool is_settled(const program::Program& program, const Strings& written) {
    Strings words = program.flags;
    words.push_back(program.target.text);
    if (program.launcher && program.launcher->worker) {
        words.push_back(program.launcher->worker->text);
    }
    return std::ranges::all_of(words, [&](const std::string& word) {
        // A path through a folder that the script makes leads nowhere yet.
        const Strings parts = contains(word, "/../") ? split(word, '/') : Strings{file_name(word)};
        return is_known(word) && std::ranges::find_first_of(parts, written) == parts.end();
    });
}

}  // namespace

Outcome Shell::note_command(const Strings& words) {
    const program::Program program = program::identify(words, variables_.exported, directory_);
    const bool is_absent_python = program.kind == program::Kind::not_found && names_python(words[0]);
    if (program.runner && program.runner->prefix.empty()) {
        return stop(program.reason);
    }
    if (program.kind != program::Kind::python && !is_absent_python) {
        return stop(named(words[0]) + (program.kind == program::Kind::container ? " runs in a container"
                                       : program.path.empty()                   ? " is not found"
                                                              : " is not a Python command"));
    }
    if (python_is_uncertain_) {
        return stop("which conda environment is active depends on conda's settings");
    }
    if (program.wrapped || (!is_absent_python && may_install(program.target))) {
        return stop(program.wrapped ? named(words[0]) + " is a wrapper script"
                                    : "the command may install packages");
    }
    if (!is_absent_python && !is_settled(program, progress_->written)) {
        return stop("what Python runs is known only when the script does");
    }
    std::vector<Command>& commands = progress_->reading.commands;
    commands.push_back({.words = words,
                        .environment = variables_.exported,
                        .directory = directory_,
                        .place = place_,
                        .through_srun = in_step_,
                        .without_devices = without_devices_,
                        .remark = progress_->remark});
    return {true, {commands.size() - 1}, {commands.size() - 1}};
}

// `words` start a shell. `text` is the content of the script that they name, if the caller has it.
Outcome Shell::run_shell(const Strings& words, const std::optional<std::string>& text) {
    Shell child(*progress_, variables_.for_child(in_step_), directory_);
    child.place_ = place_;
    child.in_step_ = in_step_;
    child.without_devices_ = without_devices_;
    child.python_is_uncertain_ = python_is_uncertain_;
    const std::string shell = find_program(words[0], variables_.exported, directory_).value_or(words[0]);
    child.is_bash_ = file_name(real_path(shell).value_or(shell)) == "bash";
    child.variables_.set("-", "hB");
    child.variables_.set("PWD", directory_);
    child.variables_.unset("PS1");

    std::string letters;
    auto word = words.begin() + 1;
    for (; word != words.end() && word->starts_with('-'); ++word) {
        letters += *word == "--login" ? "l" : *word;
    }
    if (word == words.end() || letters.find_first_not_of("-celuvx") != std::string::npos) {
        return stop("the shell has options that are not followed");
    }
    child.errexit_ = contains(letters, "e");
    const bool is_inline = contains(letters, "c");
    const std::string path = join_path(directory_, *word);
    const Result<std::string> script = is_inline ? *word : text ? *text : read_script(path, longest_script);
    if (!script || (!is_inline && contains(progress_->written, file_name(path)))) {
        return stop(script ? "an earlier line writes the shell's script"
                           : "the shell's script cannot be read");
    }
    child.variables_.arguments.assign(word + (is_inline ? 1 : 0), words.end());
    // Slurm runs a copy of the job's script.
    child.variables_.arguments.resize(std::max<std::size_t>(child.variables_.arguments.size(), 1));
    child.variables_.arguments[0] = text || is_inline ? std::string(unknown) : *word;
    child.variables_.set("BASH_SOURCE", child.variables_.arguments[0]);
    if (!text && !is_inline) {
        progress_->reading.places.push_back(path);
    }
    child.read_startup_files(contains(letters, "l"));
    if (!child.goes_on()) {
        progress_->reading.more_work = true;
        return {std::nullopt};
    }
    Outcome outcome = child.run_text(*script, is_inline ? "" : *word);
    outcome.failing.insert(outcome.failing.end(), child.fatal_.begin(), child.fatal_.end());
    return {outcome.failing.empty() ? std::nullopt : std::optional(true), outcome.failing, outcome.failing};
}

Outcome Shell::run_script(const Strings& words, const std::string& text) {
    Strings interpreter = interpreter_of(text, words[0]);
    if (interpreter.empty() || !is_shell(interpreter[0])) {
        progress_->reading.more_work = true;
        return stop("the script is not for bash or sh");
    }
    interpreter.insert(interpreter.end(), words.begin(), words.end());
    return run_shell(interpreter, text);
}

Outcome Shell::run_program(Strings words) {
    Shell launcher(*this);
    program::Program prefix{.directory = directory_};
    if (auto rest = program::strip_prefix(words, prefix)) {
        launcher.directory_ = prefix.directory;
        launcher.variables_.exported = prefix.environment(variables_.exported);
        const bool hides_something = std::ranges::any_of(prefix.environment_changes, [](const auto& change) {
            return steers_python(change.first) && !is_known(change.second.value_or(""));
        });
        return hides_something || !is_known(prefix.directory)
                   ? stop("the command's variables are known only when the script runs")
                   : launcher.run_program(std::move(*rest));
    }
    if (auto run = program::read_own_run(words); run && is_known(run->profile)) {
        launcher.variables_.exported.set(program::profile_of_line, run->profile);
        return launcher.run_program(std::move(run->command));
    }
    if (file_name(words[0]) == "srun") {
        const Result<slurm::StepLine> step = slurm::read_step(words);
        if (!step || variables_.exported.has("SLURM_TASK_PROLOG")) {
            return stop(step ? "srun has a task prolog" : "srun is used in a way that is not followed");
        }
        if (to_lower(variables_.exported.find("SLURM_EXPORT_ENV").value_or("all")) != "all") {
            return stop("srun does not pass the script's variables on");
        }
        launcher.without_devices_ = slurm::accelerators_asked(step->options) == slurm::Asked::zero;
        launcher.in_step_ = true;
        return launcher.run_program(step->command);
    }
    if (!is_known(words[0])) {
        return stop("the command is known only when the script runs");
    }
    if (is_harmless(words)) {
        return {std::nullopt};
    }
    if (is_shell(words[0])) {
        return run_shell(words, std::nullopt);
    }
    // A script among the programs on PATH is the site's or a package's, and may be a wrapper of any kind.
    const auto path = contains(words[0], "/") && !names_python(words[0])
                          ? find_program(words[0], variables_.exported, directory_)
                          : std::nullopt;
    Strings shell = path ? interpreter_of(read_file(*path, 256).value_or(""), *path) : Strings{};
    if (!shell.empty() && is_shell(shell[0])) {
        shell.insert(shell.end(), words.begin(), words.end());
        return run_shell(shell, std::nullopt);
    }
    return note_command(words);
}

Reading follow(const Start& start, const Tools& tools) {
    Progress progress{tools};
    Shell shell(progress, Variables(start.environment, start.on_node), start.directory);
    const Outcome outcome =
        start.text ? shell.run_script(start.command, *start.text) : shell.run_program(start.command);
    Reading reading = std::move(progress.reading);
    for (const std::size_t index : outcome.failing) {
        reading.commands[index].ends_job = true;
    }
    reading.more_work = reading.more_work || (!reading.stop.empty() && reading.stopped_at.line == 0);
    return reading;
}

bool may_lead_to_python(std::string_view text) {
    // Any path, and any shell that is started, may be a script. The #! line names the job's own.
    text.remove_prefix(text.starts_with("#!") ? std::min(text.find('\n'), text.size()) : 0);
    const auto mentions = [text](const std::string& word) { return contains(text, word); };
    return std::ranges::any_of(split("python|.py| run |source|$|/|sh |.sh|. ", '|'), mentions) ||
           std::ranges::any_of(program::launcher_scripts(), mentions);
}

}  // namespace torch_env::batch
