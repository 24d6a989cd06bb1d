// Whether the interpreter is the one that the user means: it has torch, and nothing stands in for its
// packages.
#include <algorithm>

#include "core/check.hpp"
#include "core/files.hpp"
#include "job/named_environment.hpp"
#include "packages/program_groups.hpp"
#include "program/at_hand.hpp"
#include "program/install.hpp"
#include "program/pasting.hpp"
#include "program/python_line.hpp"
#include "torch/remedies.hpp"

namespace torch_env::packages {

const Check python_no_torch({
    .id = "python.no-torch",
    .needs = Needs::command,
    .packages = Packages::torch,
    .another_torch_mends = true,
    .text = R"(
This interpreter finds no `torch` package.

Far more often than a missing installation, the cause is an activation that failed unnoticed, so that the system's Python runs. In a batch script, source `conda.sh` before `conda activate`, or name the environment's interpreter by its full path. If `./.venv`, `./venv` or one of your conda environments has what the script imports, the report gives the command that activates it.

The job is refused only if it certainly imports torch. If it may do so, it is warned. A step that does not import torch, such as one that stages data, runs without comment.)",
});

const Check python_user_site({
    .id = "python.user-site",
    .needs = Needs::command,
    .text = R"(
A package under `~/.local` is taken in place of the copy in the active environment.

A conda environment searches the user site first, so an old `pip install --user` wins over every reinstallation. Set `PYTHONNOUSERSITE=1`, or uninstall the copy in `~/.local`.)",
});

const Check python_launcher({
    .id = "python.launcher",
    .needs = Needs::command,
    .text = R"(
The `torchrun`, `deepspeed` or `accelerate` on PATH belongs to another Python than the environment that you activated.

A launcher starts its workers with its own interpreter, so they will not see the environment's packages. Start it through the right one, as in `python -m torch.distributed.run`.)",
});

namespace {

using program::Interpreter;
using program::Problem;

std::string torch_index(Lua& lua, const std::optional<Platform>& platform) {
    const bool has_own = platform && (platform->stack == Stack::cpu || !platform->release.empty() ||
                                      toolkit_of(platform->stack).has_one_index);
    return has_own ? torch::index_url(lua, platform->wheel_label()) : "";
}

Finding no_torch(const PythonFacts& facts) {
    const Interpreter& interpreter = facts.python;
    Finding finding{python_no_torch,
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
        locate(finding, *surest);
        if (!surest->required_by.empty()) {
            finding.evidence.push_back({"needed_by", surest->required_by});
        }
    }
    suggest_active_environment(facts, {"torch"}, finding);
    if (finding.basis != Basis::advice) {
        suggest_environment_at_hand(facts, program::modules_needed(interpreter), finding);
    }
    finding.fixes.push_back(
        {program::pip_install_command(interpreter, {{"torch"}, torch_index(facts.lua, facts.platform)}),
         false, "if this is the Python that you meant"});
    return finding;
}

Findings user_site_shadowing(const Interpreter& interpreter) {
    // With a system Python, ~/.local is where one's own packages belong.
    if (interpreter.kind == program::EnvironmentKind::system) {
        return {};
    }
    std::vector<program::Package> packages;
    if (interpreter.torch) {
        packages.push_back(*interpreter.torch);
    }
    for (const program::Import& import : interpreter.script.imports) {
        packages.push_back({import.name, import.location, import.hidden});
    }
    const auto is_own = [&](const std::string& copy) { return is_inside(copy, interpreter.prefix); };
    for (const program::Package& package : packages) {
        const auto own = std::ranges::find_if(package.hidden, is_own);
        if (is_inside(package.folder, interpreter.user_site) && own != package.hidden.end()) {
            return {{{python_user_site,
                      Basis::suspicion,
                      fmt::format("the {} in your user site hides this Python's own", package.name),
                      {{"would_load", package.folder}, {"hidden", *own}},
                      {{"export PYTHONNOUSERSITE=1"}}}}};
        }
    }
    return {};
}

Findings foreign_launcher(const ProgramFacts& facts, const Interpreter& interpreter) {
    const program::Program& program = facts.program;
    // A launcher given by its path was chosen on purpose. A missing import names the other environment
    // itself.
    if (!program.launcher || program.target.type != program::Target::Type::script ||
        contains(program.name, "/") ||
        std::ranges::count(interpreter.script.problems, Problem::Type::missing_import, &Problem::type) > 0) {
        return {};
    }
    Finding finding{
        python_launcher,
        Basis::suspicion,
        fmt::format("{} belongs to another Python than the active environment, and so will its workers",
                    program.name),
        {{"launcher", program.path}, interpreter_evidence(interpreter)}};
    suggest_active_environment(facts, {}, finding);
    return finding.fixes.empty() ? Findings{} : Findings{{finding}};
}

Findings check_python(const PythonFacts& facts) {
    const Interpreter& interpreter = facts.python;
    Findings findings;
    const bool is_shadowed = std::ranges::any_of(interpreter.script.problems, [](const Problem& problem) {
        return problem.type == Problem::Type::shadowed_module && problem.subject == "torch";
    });
    if (!interpreter.torch && !is_shadowed && !interpreter.script.manages_packages) {
        findings.add(no_torch(facts));
    }
    findings.add(user_site_shadowing(interpreter));
    findings.add(foreign_launcher(facts, interpreter));
    return findings;
}

const Inspection<PythonFacts> of_python(python_no_torch, check_python);

}  // namespace

void suggest_active_environment(const ProgramFacts& facts, const Strings& missing, Finding& finding) {
    const program::Program& program = facts.program;
    const auto active =
        program::other_active_environment(*facts.interpreter, program.environment(facts.environment));
    if (!active) {
        return;
    }
    finding.evidence.push_back({"activated", fmt::format("{}  ({})", active->prefix, active->variable)});
    if (!program::has_modules(active->prefix, missing)) {
        return;
    }
    // Only the words that change: the arguments may hold a token.
    std::string command = program::path_word(active->python);
    std::string replaced = file_name(program.name);
    if (const bool is_python = program::is_python_name(replaced); program.launcher && !is_python) {
        command += " -m " + program.launcher->module;
    } else if (!is_python) {
        command += ' ' + program::path_word(program.target.text);
    }
    finding.fixes.push_back(
        {command, false, fmt::format("the activated environment's Python, in place of {}", replaced)});
}

void suggest_environment_at_hand(const ProgramFacts& facts, const Strings& modules, Finding& finding) {
    if (const auto activation = activation_undone(facts.environment, facts.program.interpreter)) {
        finding.fixes.insert(
            finding.fixes.begin(),
            {*activation, false, "after the line that puts this Python ahead of your environment"});
        return;
    }
    const auto found =
        program::environment_with(modules, facts.program, facts.environment,
                                  facts.interpreter != nullptr ? facts.interpreter->prefix : "");
    // A runner chooses its environment whichever is active.
    if (!found || facts.program.runner) {
        return;
    }
    const bool is_by_path = contains(facts.program.name, "/");
    finding.fixes.insert(
        finding.fixes.begin(),
        {is_in_named_environment(facts.environment) ? "--torch-env=" + shell_quote(found->prefix)
                                                    : found->activation,
         false,
         fmt::format("it has what the script imports{}",
                     is_by_path ? "; then start the job with its python" : "")});
}

}  // namespace torch_env::packages
