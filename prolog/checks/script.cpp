// Whether the script, and the user's modules that it imports, can be run by this Python.
#include <algorithm>
#include <set>

#include "checks/program_groups.hpp"
#include "core/files.hpp"
#include "program/at_hand.hpp"
#include "program/install.hpp"
#include "program/pasting.hpp"

namespace torch_env::checks {
namespace {

using program::Certainty;
using program::Interpreter;
using program::Problem;

Fix newer_python(const Interpreter& interpreter, const std::string& release) {
    const std::string folder = program::path_word(
        program::free_path(join_path(interpreter.directory, concat("python", release, "-env"))));
    const std::string create =
        interpreter.kind == program::EnvironmentKind::conda ? concat("conda create python=", release, " -p ")
        : interpreter.kind == program::EnvironmentKind::uv  ? concat("uv venv --python ", release, ' ')
                                                            : concat("python", release, " -m venv ");
    return {concat("test ! -e ", folder, " && ", create, folder), false, "and install your packages there"};
}

Finding start_finding(std::string id, std::string summary, const Problem& problem,
                      const Interpreter& interpreter) {
    Finding finding{std::move(id), basis_of(problem.certainty), std::move(summary),
                    problem_evidence(problem)};
    finding.evidence.push_back(interpreter_evidence(interpreter));
    return finding;
}

std::string short_name(const Problem& problem) {
    return problem.place.file == "<string>" ? "the code after -c" : file_name(problem.place.file);
}

Finding missing_target(const Problem& problem, const program::Program& program) {
    // A slip in quoting can put the script's arguments, or an assignment, in the place of its name.
    const std::string& name = problem.subject;
    const std::size_t start =
        std::min({name.find(" -"), name.find('='), name.find_first_of(" \t", name.find(".py"))});
    const bool has_values = start != std::string::npos;
    return {
        "script.missing",
        Basis::proof,
        concat("Python cannot open ",
               has_values ? problem.subject.substr(0, start + 1) + "..." : problem.subject),
        {{"error", problem.message}, {"working_directory", program.directory}},
        {{has_values ? "python SCRIPT ARGUMENTS" : "ls -ld " + program::path_word(problem.place.file), false,
          has_values ? "the script's name must be the first word, and a word of its own"
                     : "correct the path, or give --chdir"}}};
}

Finding syntax_error(const Problem& problem, const Interpreter& interpreter) {
    Finding finding =
        start_finding("script.syntax", concat(short_name(problem), " does not compile: ", problem.message),
                      problem, interpreter);
    if (!problem.needs.empty()) {
        finding.summary = concat(short_name(problem), " uses syntax that needs Python ", problem.needs);
        finding.fixes.push_back(newer_python(interpreter, problem.needs));
    } else if (const bool is_known = problem.subject == "utf-16"; is_known || problem.subject == "encoding") {
        const program::Rewriting rewriting = program::rewrite_command(
            problem.place.file, concat("iconv -f ", is_known ? "utf-16" : "ENCODING", " -t utf-8"));
        finding.fixes.push_back(
            {rewriting.command, false,
             concat(is_known ? "" : "ENCODING is what it was saved in, such as latin1 or gbk; ",
                    "the original is kept as ", rewriting.original)});
    } else if (problem.place.file != "<string>") {
        // py_compile would leave a __pycache__, and import from the working directory.
        finding.fixes.push_back({concat(program::path_word(interpreter.executable),
                                        R"( -Ic 'compile(open(0, "rb").read(), "<file>", "exec")' <)",
                                        shell_quote(problem.place.file)),
                                 false, "correct the line until this is silent"});
    }
    return finding;
}

Finding annotation_error(const Problem& problem, const Interpreter& interpreter) {
    Finding finding = start_finding("script.annotation",
                                    concat(short_name(problem), " writes a type as ", problem.message,
                                           ", which needs Python ", problem.needs),
                                    problem, interpreter);
    if (problem.subject == "annotation" && interpreter.version >= Version{{3, 7}}) {
        finding.fixes.push_back(
            {"from __future__ import annotations", false, "as the first statement of that file"});
    }
    finding.fixes.push_back(newer_python(interpreter, problem.needs));
    return finding;
}

std::optional<Finding> shadowing(const Problem& problem, const PackageData& data) {
    if (!problem.subject.starts_with("torch") && !contains(data.needed_by_torch, problem.subject)) {
        return std::nullopt;
    }
    const std::string& file = problem.place.file;
    std::vector<Evidence> evidence = {{"would_load", file}};
    if (problem.confirmed) {
        evidence.push_back({"importing_torch", problem.message});
    }
    const std::string renamed = program::free_path(join_path(parent_path(file), "my_" + problem.subject),
                                                   file_name(file).substr(problem.subject.size()));
    return Finding{"script.shadow",
                   basis_of(problem.certainty),
                   concat("your own ", file_name(file), " takes the place of the module ", problem.subject,
                          problem.subject.starts_with("torch") ? "" : ", which PyTorch needs"),
                   evidence,
                   {{concat("mv -nT ", program::path_word(file), ' ', program::path_word(renamed))}}};
}

// What to install for a missing module, if installing something is the cure.
std::optional<std::string> provider_of(const Problem& problem, const PackageData& data) {
    if (problem.subject.find_first_of(".:") != std::string::npos || !problem.nearby.empty() ||
        data.standard.contains(problem.subject)) {
        return std::nullopt;
    }
    const auto known = data.providers.find(problem.subject);
    if (known == data.providers.end()) {
        // Without the table, no name is known to be safe.
        const bool is_safe = !data.ever_standard.empty() && !data.is_standard_name(problem.subject);
        return is_safe ? std::optional(replace_all(problem.subject, "_", "-")) : std::nullopt;
    }
    return known->second.empty() ? std::nullopt : std::optional(known->second);
}

void explain_absence(const Problem& problem, const Interpreter& interpreter, const PackageData& data,
                     Finding& finding) {
    const std::string top = problem.subject.substr(0, problem.subject.find_first_of(".:"));
    if (!problem.nearby.empty()) {
        finding.fixes.push_back(
            {concat("export PYTHONPATH=", shell_quote(problem.nearby), "${PYTHONPATH:+:$PYTHONPATH}"), false,
             top + " is there"});
    } else if (top.empty()) {
        finding.fixes.push_back({"python -m PACKAGE.MODULE", false, "from the folder above the package"});
    } else if (const auto releases = data.standard.find(problem.subject); releases != data.standard.end()) {
        finding.evidence.push_back({"part_of", "Python " + releases->second});
    } else if (top == problem.subject && contains(data.ever_standard, top) && !data.providers.contains(top)) {
        finding.evidence.push_back({"named_like", "a standard module of another release or build of Python"});
    } else if (const auto* installed = interpreter.distribution(top);
               installed != nullptr && top != problem.subject && !data.is_standard_name(top)) {
        finding.evidence.push_back({"installed", concat(installed->name, ' ', installed->version)});
        finding.fixes.push_back({program::install_command(interpreter, {{top + "==VERSION"}}), false,
                                 "the release that this code was written for"});
    }
}

// One finding for all that are equally sure: they usually have one cause, and one command cures them.
Finding missing_imports(const std::vector<Problem>& problems, const ProgramFacts& facts,
                        const PackageData& data) {
    const Interpreter& interpreter = *facts.interpreter;
    const Problem& first = problems.front();
    Finding finding =
        first.required_by.empty()
            ? start_finding("script.import", "an import fails: " + first.message, first, interpreter)
            : start_finding("package.dependency",
                            concat(first.required_by, " needs ", first.subject, ", which is not installed"),
                            first, interpreter);
    Strings others;
    Strings requirements;
    for (const Problem& problem : problems) {
        if (problem.subject != first.subject && !contains(others, problem.subject)) {
            others.push_back(problem.subject);
        }
        if (const auto provider = provider_of(problem, data);
            provider && !contains(requirements, *provider)) {
            requirements.push_back(*provider);
        }
    }
    if (!others.empty()) {
        finding.evidence.push_back({"also_missing", replace_all(join(others, ", "), ":", ".")});
    }
    explain_absence(first, interpreter, data, finding);
    suggest_active_environment(facts, finding);
    suggest_environment_at_hand(facts, program::modules_needed(interpreter), finding);
    if (!requirements.empty()) {
        finding.fixes.push_back({program::pip_install_command(interpreter, {requirements}), false,
                                 first.required_by.empty() ? "unless it is a module of your own" : ""});
    }
    return finding;
}

void check_imports(const ProgramFacts& facts, const PackageData& data, Findings& findings) {
    std::map<Certainty, std::vector<Problem>> missing;
    std::set<std::string> unchecked;
    for (const Problem& problem : facts.interpreter->script.problems) {
        if (problem.type != Problem::Type::missing_import) {
            continue;
        }
        if (problem.subject == "torch") {
            if (problem.certainty == Certainty::certain) {
                return;  // the wrong environment, in which much else is missing too
            }
        } else if (problem.certainty == Certainty::guarded || (problem.guessed && !problem.confirmed)) {
            if (!unchecked.insert(problem.subject).second) {
                continue;
            }
            findings.not_checked.push_back(
                {"script.import",
                 concat(replace_all(problem.subject, ":", "."), " is not found, but ",
                        problem.doubt.empty() ? "its package may define it" : problem.doubt)});
        } else {
            missing[problem.certainty].push_back(problem);
        }
    }
    if (!missing.empty()) {
        std::vector<Problem>& surest = missing.rbegin()->second;
        findings.add(missing_imports(surest, facts, data));
    }
}

}  // namespace

Findings check_script(const ProgramFacts& facts, const Interpreter& interpreter, const PackageData& data) {
    Findings findings;
    bool has_annotation_error = false;
    for (const Problem& problem : interpreter.script.problems) {
        if (problem.certainty == Certainty::guarded) {
            continue;
        }
        if (problem.type == Problem::Type::no_target) {
            findings.add(missing_target(problem, facts.program));
        } else if (problem.type == Problem::Type::syntax) {
            findings.add(syntax_error(problem, interpreter));
        } else if (problem.type == Problem::Type::annotation && !has_annotation_error) {
            const auto surest =
                std::ranges::max_element(interpreter.script.problems, {}, [](const Problem& other) {
                    return other.type == Problem::Type::annotation ? other.certainty : Certainty::guarded;
                });
            findings.add(annotation_error(*surest, interpreter));
            has_annotation_error = true;
        } else if (problem.type == Problem::Type::shadowed_module) {
            if (auto finding = shadowing(problem, data)) {
                findings.add(*std::move(finding));
            }
        }
    }
    check_imports(facts, data, findings);
    if (!interpreter.script.not_read.empty()) {
        findings.not_checked.push_back({"script", interpreter.script.not_read});
    }
    return findings;
}

}  // namespace torch_env::checks
