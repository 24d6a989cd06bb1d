#include "pipeline/python_finder.hpp"

#include "job/named_environment.hpp"
#include "program/from_folders.hpp"
#include "program/shebang.hpp"
#include "program/skim.hpp"
#include "torch/forecast.hpp"

namespace torch_env::pipeline {
namespace {

bool python_settings_differ(const Environment& before, const Environment& after) {
    return std::ranges::any_of(before.changes_to(after), [](const auto& change) {
        return change.first.starts_with("PYTHON") || change.first.starts_with("PYENV") ||
               change.first.starts_with("EBPYTHON");
    });
}

// A runner's PATH has the modules' folders in it, and so changes with every load.
bool is_same_python(program::Program one, program::Program other) {
    one.environment_changes.erase("PATH");
    other.environment_changes.erase("PATH");
    return one == other;
}

std::optional<program::Interpreter> from_folders(const Job& job, const program::Program& python) {
    return program::interpreter_from_folders(python, job.environment,
                                             loader::machine_name(job.system().host().machine));
}

// Starting Python takes as long as reading torch's libraries, so those of the likeliest torch are read into
// the system's cache meanwhile. Nothing is concluded from this.
void read_ahead(const Job& job, const program::Program& python) {
    const auto likely = job.policy().mode == Mode::off ? std::nullopt : from_folders(job, python);
    if (const auto torch = likely ? torch::installation_of(python, *likely) : failure(Error{})) {
        torch::forecast(job.system(), *torch, {}, python.environment(job.environment));
    }
}

std::string defect_of(const std::string& interpreter) {
    const int here = loader::Host::local().machine;
    const loader::ElfFile file = loader::read_elf(interpreter, here);
    if (file.defect == loader::Defect::foreign) {
        return fmt::format("{}, and this node is {}", file.problem, loader::machine_name(here));
    }
    return file.defect == loader::Defect::broken ? file.problem : "";
}

program::Interpreter ask(const Job& job, const program::Program& python, bool is_hint) {
    const Request& request = job.request;
    // Before the queue, only the script's own commands are worth starting an interpreter for.
    const bool folders_will_do =
        is_hint && request.task.step == slurm::Step::batch && request.task.job_id.empty();
    if (auto read = folders_will_do ? from_folders(job, python) : std::nullopt) {
        return *std::move(read);
    }
    return program::ask_interpreter(python, job.environment, request.deadline.share(0.25), [&] {
        if (!is_hint) {
            read_ahead(job, python);
        }
    });
}

}  // namespace

bool may_run_shell_commands(const Job& job) {
    const program::Program& program = job.program;
    return program.kind == program::Kind::unknown &&
           (program.interactive || program.name.ends_with("sh") ||
            job.request.task.step == slurm::Step::batch ||
            (!program.path.empty() && program::has_shebang(program.path)));
}

void PythonFinder::look(Job& job) {
    const Request& request = job.request;
    keep_named_environment_first(job);
    job.program = program::identify(request.command, job.environment, request.directory);
    job.program.runs_copy = request.script && job.program.target.text == request.script->command.front();
    if (job.has_image() && !job.environment.has("TORCH_ENV_IMAGE")) {
        return;  // the shims are about to take the host's Python out of the picture
    }
    const bool is_hint =
        request.profile && (request.command.empty() ? request.is_auto() : may_run_shell_commands(job));
    const program::Program python =
        is_hint ? program::python_on_path(
                      job.program.runner ? job.program.environment(job.environment) : job.environment,
                      request.directory)
                : job.program;
    if (python.kind != program::Kind::python || !asks_python_ ||
        (request.seeks_torch && !program::may_import_torch(python, job.environment))) {
        job.interpreter.reset();
    } else if (!job.interpreter || !is_same_python(python, python_) ||
               python_settings_differ(asked_in_, job.environment) ||
               (job.interpreter->failure && asked_in_ != job.environment)) {
        job.interpreter = ask(job, python, is_hint);
        asked_in_ = job.environment;
        if (auto& failure = job.interpreter->failure;
            failure && failure->type == program::StartFailure::Type::cannot_execute) {
            failure->defect = defect_of(python.interpreter);
        }
    }
    python_ = python;
}

std::optional<torch::Installation> PythonFinder::torch(const Job& job) const {
    const auto installation = job.interpreter && job.interpreter->torch
                                  ? torch::installation_of(python_, *job.interpreter)
                                  : failure(Error{});
    return installation ? std::optional(*installation) : std::nullopt;
}

}  // namespace torch_env::pipeline
