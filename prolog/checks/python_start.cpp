// Whether the command exists, and whether its interpreter starts.
#include <csignal>

#include "checks/program_groups.hpp"
#include "loader/elf_file.hpp"
#include "loader/host.hpp"
#include "program/at_hand.hpp"
#include "program/pasting.hpp"

namespace torch_env::checks {
namespace {

using Failure = program::StartFailure::Type;

Finding fault_finding(const program::Program& program) {
    const std::string path = program::path_word(program.path);
    const Fix through_python{"python " + path};
    switch (program.fault) {
        case program::Fault::carriage_return: {
            const program::Rewriting rewriting = program::rewrite_command(program.path, R"(sed 's/\r$//')");
            return {"script.shebang",
                    Basis::proof,
                    program.reason,
                    {},
                    {{rewriting.command, false, "the original is kept as " + rewriting.original}}};
        }
        case program::Fault::no_interpreter:
            return {
                "script.shebang",
                Basis::proof,
                program.reason,
                {},
                {{"head -1 " + path, false, "correct this line, or name the interpreter in the command"}}};
        case program::Fault::no_shebang:
            return {"script.shebang", Basis::suspicion, program.reason, {}, {through_python}};
        case program::Fault::not_executable:
            return {"python.not-found",
                    Basis::proof,
                    program.reason,
                    {},
                    {program.path.ends_with(".py") ? through_python : Fix{"chmod +x " + path}}};
        default:
            return {"python.not-found",
                    Basis::proof,
                    program.reason,
                    {{"working_directory", program.directory}},
                    {{"source ENVIRONMENT/bin/activate", false,
                      "or conda activate, or module load, or give the program's full path"}}};
    }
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

std::string why_not_executed(const std::string& interpreter) {
    const int here = loader::Host::local().machine;
    const loader::ElfFile file = loader::read_elf(interpreter, here);
    if (file.defect == loader::Defect::foreign) {
        return concat("the interpreter ", file.problem, ", and this node is ", loader::machine_name(here));
    }
    return file.defect == loader::Defect::broken ? "the interpreter " + file.problem
                                                 : "the interpreter cannot be executed on this node";
}

Finding start_finding(const program::Program& program, const program::StartFailure& failure) {
    const Fix rebuild{"srun --pty bash", false,
                      "and create the environment anew there, on this kind of node"};
    if (failure.type == Failure::cannot_execute) {
        return {"python.cannot-execute",
                Basis::proof,
                why_not_executed(program.interpreter),
                {{"error", failure.detail}},
                {rebuild}};
    }
    if (failure.type == Failure::library) {
        return {"python.library",
                Basis::proof,
                "the interpreter cannot load its own libraries",
                {},
                {{"module avail python", false, "load the module that this environment was created with"}}};
    }
    if (failure.signal == SIGILL) {
        return {"python.illegal-instruction",
                Basis::proof,
                "the interpreter dies of an illegal instruction: it was built for a newer CPU",
                {},
                {rebuild}};
    }
    // Any other signal may have come from outside.
    const bool is_own = failure.signal == 0 || failure.signal == SIGSEGV || failure.signal == SIGABRT;
    Finding finding{"python.start", is_own ? Basis::proof : Basis::suspicion,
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
    if (program.fault == program::Fault::none) {
        return {{}, {{"python", program.reason}}};
    }
    Finding finding = fault_finding(program);
    if (program.fault == program::Fault::missing || program.fault == program::Fault::no_interpreter) {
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
        return {{}, {{"python", concat("asking ", program.interpreter, " failed: ", failure.detail), false}}};
    }
    if (failure.type == Failure::too_old) {
        return {{{"python.too-old",
                  Basis::suspicion,
                  concat("the job would run on Python ", interpreter.version.str(),
                         ", too old for today's PyTorch"),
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
    if (may_differ && finding.id == "python.start") {
        finding.basis = Basis::suspicion;
    }
    return {{finding}};
}

}  // namespace torch_env::checks
