#include "packages/program.hpp"

#include "packages/program_groups.hpp"

namespace torch_env::packages {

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
    Findings findings = check_python(facts, interpreter);
    findings.add(check_script(facts, interpreter, data.value_or(PackageData())));
    findings.add(check_packages(facts, interpreter, data.value_or(PackageData())));
    if (!data) {
        findings.not_checked.push_back({"package", data.error().message, false});
    }
    return findings;
}

Strings suspect_packages(const ProgramFacts& facts, Lua& lua) {
    if (facts.interpreter == nullptr || facts.interpreter->script.imports.empty()) {
        return {};
    }
    const PackageData data = read_package_data(lua).value_or(PackageData());
    Strings suspects = packages_to_try(facts, *facts.interpreter, data);
    for (const program::Problem& problem : facts.interpreter->script.problems) {
        if (problem.type == program::Problem::Type::shadowed_module &&
            contains(data.needed_by_torch, problem.subject)) {
            suspects.push_back(problem.subject);
        }
    }
    return suspects;
}

}  // namespace torch_env::packages
