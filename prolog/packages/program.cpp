#include "packages/program.hpp"

#include "core/files.hpp"
#include "job/job.hpp"
#include "packages/program_groups.hpp"
#include "program/confirm.hpp"

#include <algorithm>

namespace torch_env::packages {
namespace {

// A site's PyTorch module often has `python` and no `torchrun`.
std::optional<Fix> launcher_as_module(const Job& job) {
    const program::Program& program = job.program;
    if (!program.launcher || program.fault != program::Fault::missing) {
        return std::nullopt;
    }
    const program::Program python = program::python_on_path(job.program_environment(), program.directory);
    const std::string& module = program.launcher->module;
    const auto has_it = [&module](const std::string& folder) {
        return exists(join_path(folder, replace_all(module, ".", "/") + ".py"));
    };
    if (python.kind != program::Kind::python ||
        std::ranges::none_of(
            program::ask_interpreter(python, job.environment, job.request.deadline.share(0.25)).path,
            has_it)) {
        return std::nullopt;
    }
    return Fix{fmt::format("{} -m {} ...", file_name(python.name), module), false,
               fmt::format("in place of {}: the Python on PATH has it", program.name)};
}

Findings inspect_program(const Job& job) {
    // What a script runs is judged in its place.
    if (job.reading && job.program.fault == program::Fault::none &&
        (!job.commands.empty() || !job.reading->is_complete())) {
        return {};
    }
    const auto own = job.own_platform();
    ProgramFacts facts{job.program, job.own_interpreter(), job.environment, own ? own : job.platform};
    const Policy policy = job.policy();
    program::Interpreter confirmed;
    if (facts.interpreter != nullptr && job.request.confirm &&
        !(policy.skips_check("script") && policy.skips_check("package"))) {
        confirmed = *facts.interpreter;
        confirmed.script =
            program::confirm_imports(job.program, *facts.interpreter, job.environment,
                                     suspect_packages(facts, job.lua()), job.request.deadline.share(0.75));
        facts.interpreter = &confirmed;
    }
    Findings findings = check_program(facts, job.lua());
    for (Finding& finding : findings.found) {
        if (const auto fix = python_not_found == finding.id ? launcher_as_module(job) : std::nullopt) {
            finding.fixes.insert(finding.fixes.begin(), *fix);
        }
    }
    return findings;
}

const Inspection<Job> of_program(python_not_found, inspect_program);

}  // namespace

Basis basis_of(program::Certainty certainty) {
    return certainty == program::Certainty::certain ? Basis::proof : Basis::suspicion;
}

Evidence interpreter_evidence(const program::Interpreter& interpreter) {
    const std::string version = interpreter.version.str();
    return {"interpreter",
            fmt::format("{}{}", interpreter.executable, version.empty() ? "" : "  (Python " + version + ")")};
}

void locate(Finding& finding, const program::Problem& problem) {
    std::vector<Evidence>& evidence = finding.evidence;
    if (const program::Place& place = problem.place; !place.file.empty()) {
        evidence.push_back(
            {"at", place.line > 0 ? fmt::format("{}:{}", place.file, place.line) : place.file});
    }
    if (!problem.source.empty()) {
        evidence.push_back({"line", problem.source});
    }
    if (!problem.doubt.empty()) {
        evidence.push_back({"not_certain", problem.doubt});
        finding.doubt = problem.doubt;
    }
}

Findings check_program(const ProgramFacts& facts, Lua& lua) {
    if (facts.program.kind != program::Kind::python || facts.interpreter == nullptr) {
        return check_command(facts, lua);
    }
    const program::Interpreter& interpreter = *facts.interpreter;
    if (interpreter.failure) {
        return check_start(facts.program, interpreter);
    }
    const Result<PackageData> data = read_package_data(lua);
    Findings findings =
        Inspection<PythonFacts>::run_all({facts, interpreter, data.value_or(PackageData()), lua});
    if (!data) {
        findings.not_checked.push_back({"package", data.error().message, false});
    }
    return findings;
}

}  // namespace torch_env::packages
