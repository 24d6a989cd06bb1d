// Applies the rules about single packages in lua/torch_env/data/packages.lua.
#include <algorithm>

#include "checks/program_groups.hpp"
#include "program/install.hpp"
#include "program/surroundings.hpp"

namespace torch_env::checks {
namespace {

using program::Distribution;
using program::Interpreter;

// The installed distribution that meets a condition such as "numpy>=2", "torch<2.3" or "apex".
const Distribution* meeting(const std::string& condition, const Interpreter& interpreter) {
    const std::size_t sign = std::min(condition.find_first_of("<>="), condition.size());
    const std::size_t number = std::min(condition.find_first_not_of("<>= ", sign), condition.size());
    const Distribution* distribution = interpreter.distribution(trim(condition.substr(0, sign)));
    if (distribution == nullptr || sign == condition.size()) {
        return distribution;
    }
    const auto installed = Version::parse(distribution->version);
    const auto bound = Version::parse(condition.substr(number));
    if (!installed || !bound) {
        return nullptr;
    }
    const char* relation = *installed < *bound ? "<" : *installed > *bound ? ">" : "=";
    return contains(condition.substr(sign, number - sign), relation) ? distribution : nullptr;
}

bool applies(const PackageRule& rule, const ProgramFacts& facts, const Interpreter& interpreter) {
    const program::Import* import = interpreter.script.import_of(rule.imports);
    const bool is_imported = import != nullptr && import->certainty != program::Certainty::guarded;
    return !interpreter.script.manages_packages && (rule.imports.empty() || is_imported) &&
           std::ranges::all_of(rule.installed,
                               [&](const auto& item) { return meeting(item, interpreter) != nullptr; }) &&
           (rule.stack.empty() || (facts.platform && stack_name(facts.platform->stack) == rule.stack)) &&
           (!rule.without_extensions || (is_imported && import->extensions.empty())) &&
           (!rule.without_nvcc || !program::finds_nvcc(facts.program.environment(facts.environment)));
}

Finding rule_finding(const PackageRule& rule, const Interpreter& interpreter) {
    Finding finding{rule.id, rule.advice ? Basis::advice : Basis::suspicion, rule.summary};
    Strings installed;
    for (const std::string& condition : rule.installed) {
        const Distribution& distribution = *meeting(condition, interpreter);
        if (std::string text = concat(distribution.name, ' ', distribution.version);
            !contains(installed, text)) {
            installed.push_back(std::move(text));
        }
    }
    if (!installed.empty()) {
        finding.evidence.push_back({"installed", join(installed, ", ")});
    }
    const program::Import* import = interpreter.script.import_of(rule.imports);
    if (import != nullptr && !rule.symptom.empty() && contains(import->error, rule.symptom)) {
        finding.basis = basis_of(import->certainty);
        finding.evidence.push_back({"importing_it", import->error});
    }
    const std::string command = !rule.install.empty() ? program::install_command(interpreter, {rule.install})
                                : !rule.uninstall.empty()
                                    ? program::uninstall_command(interpreter, rule.uninstall)
                                    : rule.command;
    if (!command.empty()) {
        finding.fixes.push_back({command, false, rule.remark});
    }
    return finding;
}

}  // namespace

Findings check_packages(const ProgramFacts& facts, const Interpreter& interpreter, const PackageData& data) {
    Findings findings;
    for (const PackageRule& rule : data.rules) {
        if (applies(rule, facts, interpreter)) {
            findings.add(rule_finding(rule, interpreter));
        }
    }
    return findings;
}

Strings packages_to_try(const ProgramFacts& facts, const Interpreter& interpreter, const PackageData& data) {
    Strings names;
    for (const PackageRule& rule : data.rules) {
        if (!rule.symptom.empty() && applies(rule, facts, interpreter)) {
            names.push_back(rule.imports);
        }
    }
    return names;
}

}  // namespace torch_env::checks
