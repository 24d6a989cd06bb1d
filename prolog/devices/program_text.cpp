// What a task's own script may do before it reaches a device, as far as its text shows. Nothing is parsed, so
// each answer errs towards "it may".
#include <algorithm>

#include "core/files.hpp"
#include "devices/devices.hpp"

namespace torch_env::devices {
namespace {

using program::Program;
using program::Target;

constexpr std::size_t size_limit = std::size_t{1} << 20U;

bool is_shell(const Program& program) {
    return is_one_of(file_name(program.name), "sh bash dash zsh ksh csh tcsh fish");
}

// A shell's words are its code or name its script; which, we need not know.
std::string shell_text(const Program& program, const Strings& command) {
    if (!is_shell(program)) {
        return plain_text(join_path(program.directory, program.path), size_limit);
    }
    std::string text;
    const auto shell = std::ranges::find(command, program.name);
    for (auto word = shell; word != command.end() && ++word != command.end();) {
        const std::string file = plain_text(join_path(program.directory, *word), size_limit);
        text += fmt::format("{}\n", file.empty() ? *word : file);
    }
    return text;
}

std::string python_text(const Program& program) {
    const Target target = program.launcher ? program.launcher->worker.value_or(Target{}) : program.target;
    switch (target.type) {
        case Target::Type::script:
            return plain_text(join_path(program.directory, target.text), size_limit);
        case Target::Type::module:
            return plain_text(join_path(program.directory, replace_all(target.text, ".", "/") + ".py"),
                              size_limit);
        default:
            return target.text;
    }
}

bool has_any(const std::string& text, const Strings& parts) {
    return std::ranges::any_of(parts, [&](const std::string& part) { return contains(text, part); });
}

// os.environ["NAME"] = ..., and the other ways to write or remove it.
bool python_sets(const std::string& text, const std::string& name) {
    return std::ranges::any_of(split_lines(text), [&](const std::string& line) {
        const std::string bare = replace_all(replace_all(replace_all(line, " ", ""), "'", ""), "\"", "");
        return contains(bare, name) &&
               has_any(replace_all(bare, "==", ""), {name + "]=", "delos.environ", "pop(", "update(",
                                                     "setenv(", "putenv(", "setdefault("});
    });
}

}  // namespace

bool TaskSurvey::is_script() const {
    const Program& program = job.program;
    return program.kind == program::Kind::unknown && (task.step == slurm::Step::batch || is_shell(program) ||
                                                      read_file(program.path, 2).value_or("") == "#!");
}

bool TaskSurvey::may_set_variable(const std::string& name) const {
    if (!is_script()) {
        return job.program.kind == program::Kind::python && python_sets(python_text(job.program), name);
    }
    const std::string text = '\n' + shell_text(job.program, job.request.command);
    // Or it hands over to code that has not been read; an inner srun sets the variable afresh.
    return trim(text).empty() ||
           has_any(text, {name + '=', "unset", "-u ", "source", "\n. ", " . ", ";. ", "./", "module",
                          "activate", "srun", "eval", ".sh", ".py", " -m "});
}

}  // namespace torch_env::devices
