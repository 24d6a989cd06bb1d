// Whether the command exists, and whether its interpreter starts.
#include <csignal>

#include "core/check.hpp"
#include "packages/program_groups.hpp"
#include "program/at_hand.hpp"
#include "program/pasting.hpp"

namespace torch_env::packages {

const Check python_not_found({
    .id = "python.not-found",
    .needs = Needs::command,
    .earlier_command_may_mend = true,
    .text = R"(
The command is Python, a launcher or a `.py` file, and is not on PATH, does not exist at the path given, or is not executable.

Usually the environment was not activated in this shell, or the system has `python3` but no `python`. Activate the environment or load its module first, or give the program's full path. A link to an interpreter that has been removed, as in a venv whose base Python is gone, counts as not found.)",
});

const Check python_cannot_execute({
    .id = "python.cannot-execute",
    .needs = Needs::command,
    .text = R"(
The interpreter's file exists, but this node cannot execute it.

"Exec format error" means that it was built for another architecture, such as an x86 environment in a home folder shared with Arm nodes, or that the file is damaged. "No such file or directory" means that the dynamic loader it asks for is absent. Keep one environment per architecture, and create each on a node of that kind.)",
});

const Check python_library({
    .id = "python.library",
    .needs = Needs::command,
    .text = R"(
The dynamic loader cannot supply the interpreter's own libraries, most often libpython.

A venv made from a Python module works only while that module is loaded. Load it before activating the venv.)",
});

const Check python_illegal_instruction({
    .id = "python.illegal-instruction",
    .needs = Needs::command,
    .text = R"(
The interpreter uses instructions that this node's CPU lacks.

It was compiled for the CPU of the machine that built it. Build the environment on the oldest kind of node that you use, or keep the job on newer nodes with `--constraint`.)",
});

const Check python_start({
    .id = "python.start",
    .needs = Needs::command,
    .text = R"(
The interpreter ends before it runs any code. The report quotes what it said.

Usual causes are a PYTHONHOME or PYTHONPATH left by another Python, an option that this release does not have, and a pyenv version that is not installed. This is only a warning when `python` is a wrapper script of the site's, or was killed from outside.)",
});

const Check python_too_old({
    .id = "python.too-old",
    .needs = Needs::command,
    .text = R"(
The interpreter is older than 3.6, so neither the script nor its packages are examined. The job runs.

On older systems `python` is Python 2. Use `python3`, or activate your environment.)",
});

const Check script_shebang({
    .id = "script.shebang",
    .needs = Needs::command,
    .text = R"(
The command is a script whose first line cannot start it.

A file saved on Windows has a carriage return at the end of that line, which the kernel takes as part of the interpreter's name. A byte order mark hides the `#!`. A moved or deleted environment leaves its `pip` and `torchrun` naming an interpreter that is gone. Correct the line, or name the interpreter yourself: `python train.py` does not use it.)",
});

namespace {

using program::Fault;
using Failure = program::StartFailure::Type;

Finding fault_finding(const program::Program& program) {
    const std::string path = program::path_word(program.path);
    const Fix through_python{"python " + path};
    Finding finding{script_shebang, Basis::proof, program.reason};
    if (program.fault == Fault::carriage_return) {
        const program::Rewriting rewriting = program::rewrite_command(program.path, R"(sed 's/\r$//')");
        finding.fixes = {{rewriting.command, false, "the original is kept as " + rewriting.original}};
    } else if (program.fault == Fault::no_interpreter) {
        finding.fixes = {
            {"head -1 " + path, false, "correct this line, or name the interpreter in the command"}};
    } else if (program.fault == Fault::no_shebang) {
        finding.basis = Basis::suspicion;
        finding.fixes = {through_python};
    } else if (program.fault == Fault::not_executable) {
        finding.id = python_not_found;
        finding.fixes = {program.path.ends_with(".py") ? through_python : Fix{"chmod +x " + path}};
    } else {
        finding.id = python_not_found;
        finding.evidence = {{"working_directory", program.directory}};
        finding.fixes = {{"source ENVIRONMENT/bin/activate", false,
                          "or conda activate, or module load, or give the program's full path"}};
    }
    return finding;
}

// The line of standard error that names the cause. Python follows it with a dump of its state.
std::string telling_line(const std::string& errors) {
    const Strings lines = split(errors, '\n');
    for (const std::string& line : lines) {
        if (contains(line, "Fatal Python error") || contains(line, "error while loading")) {
            return line;
        }
    }
    return lines.empty() ? "" : lines.front();
}

Finding start_finding(const program::Program& program, const program::StartFailure& failure) {
    const Fix rebuild{"srun --pty bash", false,
                      "and create the environment anew there, on this kind of node"};
    if (failure.type == Failure::cannot_execute) {
        return {python_cannot_execute,
                Basis::proof,
                "the interpreter " +
                    (failure.defect.empty() ? "cannot be executed on this node" : failure.defect),
                {{"error", failure.detail}},
                {rebuild}};
    }
    if (failure.type == Failure::library) {
        return {python_library,
                Basis::proof,
                "the interpreter cannot load its own libraries",
                {},
                {{"module avail python", false, "load the module that this environment was created with"}}};
    }
    if (failure.signal == SIGILL) {
        return {python_illegal_instruction,
                Basis::proof,
                "the interpreter dies of an illegal instruction: it was built for a newer CPU",
                {},
                {rebuild}};
    }
    // Any other signal may have come from outside.
    const bool is_own = failure.signal == 0 || failure.signal == SIGSEGV || failure.signal == SIGABRT;
    Finding finding{python_start, is_own ? Basis::proof : Basis::suspicion,
                    "the interpreter does not start: " + failure.detail};
    if (contains(failure.errors, "PYTHONHOME = '") ||
        contains(failure.errors, "No module named 'encodings'")) {
        finding.fixes.push_back(
            {"unset PYTHONHOME PYTHONPATH", false, "if either is set for another Python"});
    } else {
        finding.fixes.push_back(
            {program::path_word(program.interpreter) + " -c pass", false, "shows the whole error"});
    }
    return finding;
}

}  // namespace

Findings check_command(const ProgramFacts& facts, Lua& lua) {
    const program::Program& program = facts.program;
    if (program.fault == Fault::none) {
        return {{}, {{"python", program.reason}}};
    }
    Finding finding = fault_finding(program);
    if (program.fault == Fault::missing || program.fault == Fault::no_interpreter) {
        const PackageData data = read_package_data(lua).value_or(PackageData());
        Strings modules = program::modules_named(program);
        std::erase_if(modules, [&](const std::string& module) { return data.is_standard_name(module); });
        if (!modules.empty()) {
            suggest_environment_at_hand(facts, modules, finding);
        }
    }
    return {{finding}};
}

Findings check_start(const program::Program& program, const program::Interpreter& interpreter) {
    const program::StartFailure& failure = interpreter.failure.value();
    const std::string said = telling_line(failure.errors);
    if (failure.type == Failure::contained || failure.type == Failure::not_asked) {
        return {{}, {{"python", failure.detail}}};
    }
    if (failure.type == Failure::timed_out || failure.type == Failure::no_answer) {
        return {
            {},
            {{"python", fmt::format("asking {} failed: {}", program.interpreter, failure.detail), false}}};
    }
    if (failure.type == Failure::too_old) {
        return {{{python_too_old,
                  Basis::suspicion,
                  fmt::format("the job would run on Python {}, too old for today's PyTorch",
                              interpreter.version.str()),
                  {interpreter_evidence(interpreter)},
                  {{"python3", false, "or activate your environment first"}}}},
                {{"script", "Python before 3.6 is not examined"}}};
    }
    Finding finding = start_finding(program, failure);
    finding.evidence.insert(finding.evidence.begin(), interpreter_evidence(interpreter));
    if (!said.empty()) {
        finding.evidence.push_back({"it_said", said});
    }
    // A wrapper may treat our command line unlike the job's, and --version needs no more than the binary.
    const bool may_differ = program.wrapped || program.target.type == program::Target::Type::nothing;
    if (may_differ && finding.id == python_start) {
        finding.basis = Basis::suspicion;
    }
    return {{finding}};
}

}  // namespace torch_env::packages
