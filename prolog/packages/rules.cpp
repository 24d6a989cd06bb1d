// Applies the rules about single packages in lua/torch_env/data/packages.lua.
#include <algorithm>

#include "core/files.hpp"
#include "packages/program_groups.hpp"
#include "program/at_hand.hpp"
#include "program/install.hpp"
#include "program/mentions.hpp"

namespace torch_env::packages {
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

bool lacks_library(const PackageRule& rule, const ProgramFacts& facts, const program::Import& import) {
    const std::string name = replace_all(rule.without_library, "{cuda}",
                                         replace_all(facts.platform.value_or(Platform{}).release, ".", ""));
    return !contains(import.extensions, join_path(import.location, name));
}

bool is_lifted(const PackageRule& rule, const PythonFacts& facts) {
    const auto is_set = [&facts](const std::string& name) {
        return facts.program.environment(facts.environment).has(name);
    };
    return std::ranges::any_of(rule.unless_set, is_set) ||
           program::mention_of(facts.program, facts.python.script, rule.unless_mentioned);
}

bool applies(const PackageRule& rule, const PythonFacts& facts) {
    const Interpreter& interpreter = facts.python;
    const program::Import* import = interpreter.script.import_of(rule.imports);
    const bool is_imported = import != nullptr && import->certainty != program::Certainty::guarded;
    return !interpreter.script.manages_packages && (rule.imports.empty() || is_imported) &&
           std::ranges::all_of(rule.installed,
                               [&](const auto& item) { return meeting(item, interpreter) != nullptr; }) &&
           (rule.stack.empty() || (facts.platform && stack_name(facts.platform->stack) == rule.stack)) &&
           (!rule.without_extensions || (is_imported && import->extensions.empty())) &&
           (rule.without_library.empty() || (is_imported && lacks_library(rule, facts, *import))) &&
           (!rule.without_nvcc || !program::finds_nvcc(facts.program.environment(facts.environment))) &&
           !is_lifted(rule, facts);
}

Finding rule_finding(const PackageRule& rule, const Interpreter& interpreter) {
    Finding finding{rule.id, rule.advice ? Basis::advice : Basis::suspicion, rule.summary};
    Strings installed;
    for (const std::string& condition : rule.installed) {
        const Distribution& distribution = *meeting(condition, interpreter);
        if (std::string text = fmt::format("{} {}", distribution.name, distribution.version);
            !contains(installed, text)) {
            installed.push_back(std::move(text));
        }
    }
    if (!installed.empty()) {
        finding.evidence.push_back({"installed", join(installed, ", ")});
    }
    const program::Import* import = interpreter.script.import_of(rule.imports);
    if (import != nullptr && import->error && !rule.symptoms.empty()) {
        const std::string& error = *import->error;
        if (error.empty()) {
            finding.basis = Basis::advice;
        } else if (std::ranges::any_of(rule.symptoms,
                                       [&](const auto& text) { return contains(error, text); })) {
            finding.basis = basis_of(import->certainty);
            finding.evidence.push_back({"importing_it", error});
        }
    }
    if (!rule.install.empty()) {
        finding.fixes = {{program::install_command(interpreter, {rule.install}), false, rule.remark}};
    } else if (!rule.uninstall.empty()) {
        finding.fixes = {{program::uninstall_command(interpreter, rule.uninstall), false, rule.remark}};
    } else if (!rule.command.empty()) {
        finding.fixes = {{rule.command, false, rule.remark}};
    }
    return finding;
}

Findings check_packages(const PythonFacts& facts) {
    Findings findings;
    for (const PackageRule& rule : facts.data.rules) {
        if (applies(rule, facts)) {
            findings.add(rule_finding(rule, facts.python));
        }
    }
    return findings;
}

const Inspection<PythonFacts> of_rules(package_dependency, check_packages);

}  // namespace

Strings suspect_packages(const ProgramFacts& facts, Lua& lua) {
    if (facts.interpreter == nullptr || facts.interpreter->script.imports.empty()) {
        return {};
    }
    const PackageData data = read_package_data(lua).value_or(PackageData());
    Strings suspects;
    for (const PackageRule& rule : data.rules) {
        if (!rule.symptoms.empty() && applies(rule, {facts, *facts.interpreter, data, lua})) {
            suspects.push_back(rule.imports);
        }
    }
    for (const program::Problem& problem : facts.interpreter->script.problems) {
        if (problem.type == program::Problem::Type::shadowed_module &&
            contains(data.needed_by_torch, problem.subject)) {
            suspects.push_back(problem.subject);
        }
    }
    return suspects;
}

}  // namespace torch_env::packages
