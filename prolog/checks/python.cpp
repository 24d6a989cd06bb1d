// Whether the interpreter is the one that the user means: it has torch, and nothing stands in for its
// packages.
#include <algorithm>

#include "checks/program_groups.hpp"
#include "core/files.hpp"
#include "program/install.hpp"
#include "program/surroundings.hpp"

namespace torch_env::checks {
namespace {

using program::Interpreter;
using program::Problem;

std::string torch_index(const std::optional<Platform>& platform) {
    const bool has_own = platform && (platform->stack == Stack::cpu || !platform->release.empty());
    if (!has_own) {
        return "";
    }
    // torch_npu works on top of the CPU build.
    return "https://download.pytorch.org/whl/" +
           (platform->stack == Stack::cann ? "cpu" : platform->profile_name());
}

Finding no_torch(const ProgramFacts& facts, const Interpreter& interpreter) {
    Finding finding{"python.no-torch",
                    Basis::advice,
                    "PyTorch is not installed for this Python",
                    {interpreter_evidence(interpreter)}};
    const Problem* surest = nullptr;
    for (const Problem& problem : interpreter.script.problems) {
        if (problem.type == Problem::Type::missing_import && problem.subject == "torch" &&
            (surest == nullptr || problem.certainty > surest->certainty)) {
            surest = &problem;
        }
    }
    if (surest != nullptr) {
        // A guarded import that has a doubt follows something that seems meant to provide it.
        const bool is_provided = surest->certainty == program::Certainty::guarded && !surest->doubt.empty();
        finding.basis = is_provided ? Basis::advice : basis_of(surest->certainty);
        std::ranges::copy(problem_evidence(*surest), std::back_inserter(finding.evidence));
        if (!surest->required_by.empty()) {
            finding.evidence.push_back({"needed_by", surest->required_by});
        }
    }
    suggest_active_environment(facts, finding);
    finding.fixes.push_back(
        {program::pip_install_command(interpreter, {{"torch"}, torch_index(facts.platform)}), false,
         "if this is the Python that you meant"});
    return finding;
}

// The environment's own copy of a package, if the one in ~/.local is taken instead.
std::optional<std::string> copy_hidden_by_user_site(const Interpreter& interpreter,
                                                    const std::string& location, const Strings& hidden) {
    const auto own =
        std::ranges::find_if(hidden, [&](const auto& copy) { return is_inside(copy, interpreter.prefix); });
    return is_inside(location, interpreter.user_site) && own != hidden.end() ? std::optional(*own)
                                                                             : std::nullopt;
}

std::optional<Finding> user_site_shadowing(const Interpreter& interpreter) {
    // With a system Python, ~/.local is where one's own packages belong.
    if (interpreter.kind == program::EnvironmentKind::system) {
        return std::nullopt;
    }
    std::vector<program::Package> packages;
    if (interpreter.torch) {
        packages.push_back(*interpreter.torch);
    }
    for (const program::Import& import : interpreter.script.imports) {
        packages.push_back({import.name, import.location, import.hidden});
    }
    for (const program::Package& package : packages) {
        if (const auto own = copy_hidden_by_user_site(interpreter, package.folder, package.hidden)) {
            return Finding{"python.user-site",
                           Basis::suspicion,
                           concat("the ", package.name, " in your user site hides the environment's own"),
                           {{"would_load", package.folder}, {"hidden", *own}},
                           {{"export PYTHONNOUSERSITE=1"}}};
        }
    }
    return std::nullopt;
}

std::optional<Finding> foreign_launcher(const ProgramFacts& facts, const Interpreter& interpreter) {
    const program::Program& program = facts.program;
    // A launcher given by its path was chosen on purpose. A missing import names the other environment
    // itself.
    if (!program.launcher || program.target.type != program::Target::Type::script ||
        contains(program.name, "/") ||
        std::ranges::count(interpreter.script.problems, Problem::Type::missing_import, &Problem::type) > 0) {
        return std::nullopt;
    }
    Finding finding{"python.launcher",
                    Basis::suspicion,
                    concat(program.name,
                           " belongs to another Python than the active environment, and so will its workers"),
                    {{"launcher", program.path}, interpreter_evidence(interpreter)}};
    suggest_active_environment(facts, finding);
    return finding.fixes.empty() ? std::nullopt : std::optional(finding);
}

}  // namespace

void suggest_active_environment(const ProgramFacts& facts, Finding& finding) {
    const program::Program& program = facts.program;
    const auto active =
        program::other_active_environment(*facts.interpreter, program.environment(facts.environment));
    if (!active) {
        return;
    }
    finding.evidence.push_back({"activated", concat(active->prefix, "  (", active->variable, ")")});
    const program::Target& target = program.target;
    Strings words{active->python};
    if (program.launcher) {
        words.insert(words.end(), {"-m", program.launcher->module});
    } else if (target.type == program::Target::Type::script) {
        words.push_back(target.text);
    } else if (!target.text.empty()) {
        words.insert(words.end(), {target.type == program::Target::Type::module ? "-m" : "-c", target.text});
    }
    const bool has_subcommand =
        program.launcher && !target.arguments.empty() && target.arguments[0] == "launch";
    words.insert(words.end(), target.arguments.begin() + (has_subcommand ? 1 : 0), target.arguments.end());
    std::ranges::transform(words, words.begin(), shell_quote);
    finding.fixes.push_back({join(words, " "), false, "the activated environment's Python"});
}

Findings check_python(const ProgramFacts& facts, const Interpreter& interpreter) {
    Findings findings;
    const bool is_shadowed = std::ranges::any_of(interpreter.script.problems, [](const Problem& problem) {
        return problem.type == Problem::Type::shadowed_module && problem.subject == "torch";
    });
    if (!interpreter.torch && !is_shadowed && !interpreter.script.manages_packages) {
        findings.add(no_torch(facts, interpreter));
    }
    for (auto finding : {user_site_shadowing(interpreter), foreign_launcher(facts, interpreter)}) {
        if (finding) {
            findings.add(*std::move(finding));
        }
    }
    return findings;
}

}  // namespace torch_env::checks
