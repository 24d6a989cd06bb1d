#include "packages/program.hpp"

#include "job/job.hpp"
#include "packages/program_groups.hpp"
#include "program/confirm.hpp"

namespace torch_env::packages {
namespace {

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
        const Deadline& deadline = job.request.deadline;
        confirmed = *facts.interpreter;
        confirmed.script = program::confirm_imports(job.program, *facts.interpreter, job.environment,
                                                    suspect_packages(facts, job.lua()),
                                                    deadline.capped(deadline.left() * 3 / 4));
        facts.interpreter = &confirmed;
    }
    return check_program(facts, job.lua());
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
    Findings findings = Inspection<PythonFacts>::run_all({facts, interpreter, data.value_or(PackageData())});
    if (!data) {
        findings.not_checked.push_back({"package", data.error().message, false});
    }
    return findings;
}

}  // namespace torch_env::packages
