// Whether the script, and the user's modules that it imports, can be run by this Python.
#include <algorithm>
#include <set>

#include "core/check.hpp"
#include "core/files.hpp"
#include "job/nearest_path.hpp"
#include "packages/program_groups.hpp"
#include "program/at_hand.hpp"
#include "program/install.hpp"
#include "program/pasting.hpp"

namespace torch_env::packages {

const Check script_missing({
    .id = "script.missing",
    .needs = Needs::command,
    .packages = Packages::named,
    .earlier_command_may_mend = true,
    .text = R"(
The script does not exist, cannot be read, or is a folder with no `__main__.py`. Or quotes have joined its arguments to its name, or to the name after `-m`.

A relative path counts from the job's working directory, which is where it was submitted unless `--chdir` says otherwise. A file in the login node's `/tmp` is not on the compute nodes.)",
});

const Check script_syntax({
    .id = "script.syntax",
    .needs = Needs::command,
    .packages = Packages::named,
    .text = R"(
The job's Python cannot compile the file.

Either the line has a mistake, or it uses syntax from a later release, such as `match` (3.10) or `:=` (3.8), or the file is not UTF-8 and declares no other encoding. Correct the file, or use a newer Python.)",
});

const Check script_annotation({
    .id = "script.annotation",
    .needs = Needs::imports,
    .text = R"(
A type is written as `X | Y`, which needs Python 3.10, or as `list[X]`, which needs 3.9.

An older Python compiles such a line, and raises TypeError when it defines the function or class. Put `from __future__ import annotations` at the top of the file, write `Optional[X]` and `List[X]`, or use a newer Python. The import does not help a type alias, which is an ordinary assignment.)",
});

const Check script_import({
    .id = "script.import",
    .needs = Needs::imports,
    .earlier_command_may_mend = true,
    .text = R"(
An imported module, or a name in it, does not exist for this interpreter.

It is not installed in this environment; or the installed release no longer has it; or it is your own, and not on the search path. Python searches the script's folder, not the working directory, so `python tools/train.py` does not find a package beside `tools`: set PYTHONPATH, or run `python -m tools.train`.

Packages can provide modules as they load. Before the job is refused, the installed packages that the script imports earlier are therefore really imported, and the failing import is tried. If one of them is your own, such as a package installed with `pip install .`, it is not imported and the job is only warned.)",
});

const Check script_shadow({
    .id = "script.shadow",
    .needs = Needs::imports,
    .text = R"(
One of your files has the name of a standard module that PyTorch imports, of torch itself, or of an installed package that the file imports from.

The script's folder is searched first, so your `random.py` or `queue.py` is loaded in its place, and torch fails with an error that seems unrelated. Rename the file.

Your file is not run. The job is refused only if torch fails to import with a stand-in that has every name that the file mentions.)",
});

const Check package_dependency({
    .id = "package.dependency",
    .needs = Needs::packages,
    .explained_by =
        [](const Finding& own, const Finding& other) {
            return own.cause.package == "torch" && other.cause.package == "torch" &&
                   other.cause.kind == Cause::Kind::no_module && check_of(other).needs == Needs::installation;
        },
    .text = R"(
A package that the job imports needs another that is not installed, and really fails to import.

It was installed with `--no-deps`, or the other package was removed later. Install what is missing. `python -m pip check` lists every such gap.)",
});

namespace {

using program::Certainty;
using program::Interpreter;
using program::Problem;

Fix newer_python(const Interpreter& interpreter, const std::string& release) {
    const std::string folder = program::path_word(
        program::free_path(join_path(interpreter.directory, fmt::format("python{}-env", release))));
    const std::string create = interpreter.kind == program::EnvironmentKind::conda
                                   ? fmt::format("conda create python={} -p ", release)
                               : interpreter.kind == program::EnvironmentKind::uv
                                   ? fmt::format("uv venv --python {} ", release)
                                   : fmt::format("python{} -m venv ", release);
    return {fmt::format("test ! -e {} && {}{}", folder, create, folder), false,
            "and install your packages there"};
}

Finding start_finding(std::string id, std::string summary, const Problem& problem,
                      const Interpreter& interpreter) {
    Finding finding{std::move(id), basis_of(problem.certainty), std::move(summary)};
    locate(finding, problem);
    finding.evidence.push_back(interpreter_evidence(interpreter));
    return finding;
}

std::string short_name(const Problem& problem) {
    return problem.place.file == "<string>" ? "the code after -c" : file_name(problem.place.file);
}

Finding missing_target(const Problem& problem, const program::Program& program) {
    Finding finding{
        script_missing,
        Basis::proof,
        fmt::format("Python cannot open {}", problem.subject),
        {{"error", problem.message}, {"working_directory", program.directory}},
        {{problem.misquoted ? "python SCRIPT ARGUMENTS" : "ls -ld " + program::path_word(problem.place.file),
          false,
          problem.misquoted ? "the script's name must be the first word, and a word of its own"
                            : "correct the path, or give --chdir"}}};
    const std::string path = join_path(program.directory, problem.place.file);
    if (const auto nearest = problem.misquoted || exists(path) ? std::nullopt : nearest_path(path);
        nearest && nearest->ends_with(".py")) {
        finding.fixes.insert(finding.fixes.begin(),
                             {"python " + program::path_word(*nearest), false, "the nearest name"});
    }
    return finding;
}

Finding syntax_error(const Problem& problem, const Interpreter& interpreter) {
    Finding finding = start_finding(
        script_syntax, fmt::format("{} does not compile: {}", short_name(problem), problem.message), problem,
        interpreter);
    if (!problem.needs.empty()) {
        finding.summary =
            fmt::format("{} uses syntax that needs Python {}", short_name(problem), problem.needs);
        finding.fixes.push_back(newer_python(interpreter, problem.needs));
    } else if (const bool is_known = problem.subject == "utf-16"; is_known || problem.subject == "encoding") {
        const program::Rewriting rewriting = program::rewrite_command(
            problem.place.file, fmt::format("iconv -f {} -t utf-8", is_known ? "utf-16" : "ENCODING"));
        finding.fixes.push_back(
            {rewriting.command, false,
             fmt::format("{}the original is kept as {}",
                         is_known ? "" : "ENCODING is what it was saved in, such as latin1 or gbk; ",
                         rewriting.original)});
    } else if (problem.place.file != "<string>") {
        // py_compile would leave a __pycache__, and import from the working directory.
        finding.fixes.push_back({fmt::format("{}{}{}", program::path_word(interpreter.executable),
                                             R"( -Ic 'compile(open(0, "rb").read(), "<file>", "exec")' <)",
                                             shell_quote(problem.place.file)),
                                 false, "correct the line until this is silent"});
    }
    return finding;
}

Finding annotation_error(const Problem& problem, const Interpreter& interpreter) {
    Finding finding = start_finding(script_annotation,
                                    fmt::format("{} writes a type as {}, which needs Python {}",
                                                short_name(problem), problem.message, problem.needs),
                                    problem, interpreter);
    if (problem.subject == "annotation" && interpreter.version >= Version{{3, 7}}) {
        finding.fixes.push_back(
            {"from __future__ import annotations", false, "as the first statement of that file"});
    }
    finding.fixes.push_back(newer_python(interpreter, problem.needs));
    return finding;
}

Finding shadowing(const Problem& problem) {
    const std::string& file = problem.place.file;
    std::vector<Evidence> evidence = {{"would_load", file}};
    if (problem.confirmed) {
        evidence.push_back({"importing_torch", problem.message});
    }
    const std::string renamed = program::free_path(join_path(parent_path(file), "my_" + problem.subject),
                                                   file_name(file).substr(problem.subject.size()));
    return {script_shadow,
            basis_of(problem.certainty),
            fmt::format("your own {} takes the place of the module {}{}", file_name(file), problem.subject,
                        problem.place.line > 0                 ? ", and so imports from itself"
                        : problem.subject.starts_with("torch") ? ""
                                                               : ", which PyTorch needs"),
            evidence,
            {{fmt::format("mv -nT {} {}", program::path_word(file), program::path_word(renamed))}}};
}

// What to install for a missing module. Empty unless that is the cure.
std::string provider_of(const Problem& problem, const PackageData& data) {
    const bool is_top_level = problem.subject.find_first_of(".:") == std::string::npos;
    return is_top_level && problem.nearby.empty() && !data.standard.contains(problem.subject)
               ? data.provider_of(problem.subject)
               : "";
}

void explain_absence(const Problem& problem, const Interpreter& interpreter, const PackageData& data,
                     Finding& finding) {
    const std::string top = program::top_module(problem.subject);
    if (!problem.nearby.empty()) {
        finding.fixes.push_back(
            {fmt::format("export PYTHONPATH={}${{PYTHONPATH:+:$PYTHONPATH}}", shell_quote(problem.nearby)),
             false, top + " is there"});
    } else if (top.empty()) {
        finding.fixes.push_back({"python -m PACKAGE.MODULE", false, "from the folder above the package"});
    } else if (const auto releases = data.standard.find(problem.subject); releases != data.standard.end()) {
        finding.evidence.push_back({"part_of", "Python " + releases->second});
    } else if (top == problem.subject && contains(data.ever_standard, top) && !data.providers.contains(top)) {
        finding.evidence.push_back({"named_like", "a standard module of another release or build of Python"});
    } else if (const auto* installed = interpreter.distribution(top);
               installed != nullptr && top != problem.subject && !data.is_standard_name(top)) {
        finding.evidence.push_back({"installed", fmt::format("{} {}", installed->name, installed->version)});
        finding.fixes.push_back({program::install_command(interpreter, {{top + "==VERSION"}}), false,
                                 "the release that this code was written for"});
    }
}

// One finding for all that are equally sure: they usually have one cause, and one command cures them.
Finding missing_imports(const std::vector<Problem>& problems, const PythonFacts& facts) {
    const Interpreter& interpreter = facts.python;
    const Problem& first = problems.front();
    Finding finding = start_finding(script_import, "an import fails: " + first.message, first, interpreter);
    if (!first.required_by.empty()) {
        finding.id = package_dependency;
        finding.summary =
            fmt::format("{} needs {}, which is not installed", first.required_by, first.subject);
    }
    finding.cause = {Cause::Kind::no_module, first.required_by, first.subject};
    Strings others;
    Strings requirements;
    for (const Problem& problem : problems) {
        if (problem.subject != first.subject && !contains(others, problem.subject)) {
            others.push_back(problem.subject);
        }
        if (const std::string provider = provider_of(problem, facts.data);
            !provider.empty() && !contains(requirements, provider)) {
            requirements.push_back(provider);
        }
    }
    if (!others.empty()) {
        finding.evidence.push_back({"also_missing", replace_all(join(others, ", "), ":", ".")});
    }
    explain_absence(first, interpreter, facts.data, finding);
    suggest_active_environment(facts, {program::top_module(first.subject)}, finding);
    suggest_environment_at_hand(facts, program::modules_needed(interpreter), finding);
    if (!requirements.empty()) {
        finding.fixes.push_back({program::pip_install_command(interpreter, {requirements}), false,
                                 first.required_by.empty() ? "unless it is a module of your own" : ""});
    }
    return finding;
}

void check_imports(const PythonFacts& facts, Findings& findings) {
    std::map<Certainty, std::vector<Problem>> missing;
    std::set<std::string> unchecked;
    for (const Problem& problem : facts.python.script.problems) {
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
                {script_import,
                 fmt::format("{} is not found, but {}", replace_all(problem.subject, ":", "."),
                             problem.doubt.empty() ? "its package may define it" : problem.doubt)});
        } else {
            missing[problem.certainty].push_back(problem);
        }
    }
    if (!missing.empty()) {
        const std::vector<Problem>& surest = missing.rbegin()->second;
        findings.add(missing_imports(surest, facts));
    }
}

Findings check_script(const PythonFacts& facts) {
    const Interpreter& interpreter = facts.python;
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
        } else if (problem.type == Problem::Type::shadowed_module &&
                   (problem.subject.starts_with("torch") || !problem.message.empty() ||
                    contains(facts.data.needed_by_torch, problem.subject))) {
            findings.add(shadowing(problem));
        }
    }
    check_imports(facts, findings);
    if (!interpreter.script.not_read.empty()) {
        findings.not_checked.push_back({"script", interpreter.script.not_read});
    }
    return findings;
}

const Inspection<PythonFacts> of_script(script_missing, check_script);

}  // namespace
}  // namespace torch_env::packages
