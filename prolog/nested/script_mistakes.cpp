// What a job script names that is not there, and what it may have meant.
#include "core/files.hpp"
#include "core/ownership.hpp"
#include "job/nearest_path.hpp"
#include "nested/script_commands.hpp"
#include "profile/module_tree.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"
#include "program/pasting.hpp"

namespace torch_env::nested {
namespace {

using batch::Mistake;

const Check batch_module({
    .id = "batch.module",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
A line of the script loads a module that is not on `MODULEPATH` at that line. The job is refused if the script then ends with no work done, as under `set -e`. Otherwise this is a warning, and the later lines are judged without the module.

Correct the name. In a hierarchy, `module spider NAME` tells which modules to load first.)",
});

const Check batch_environment({
    .id = "batch.environment",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
A line of the script activates a conda environment that does not exist. The job is refused if the script then ends with no work done. Otherwise this is a warning, and the later lines are judged with the Python that was active before.

Correct the name; `conda env list` shows yours.)",
});

const Check batch_file({
    .id = "batch.file",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
A line of the script sources, runs or installs from a file that does not exist, such as a venv's `bin/activate`, or runs one that is not executable, or runs `pip` in a venv that has none, or gives `pip` a requirement in conda's form, `NAME=VERSION`. The job is refused if the script then ends with no work done. Otherwise this is a warning.

Correct the path. A relative one starts from the folder in which you submit, and not from the script's.)",
});

const Check batch_folder({
    .id = "batch.folder",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
A `cd` of the script, or a redirection of a program's output, names a folder that does not exist. The job is refused if the script then ends with no work done, unless the folder above is not yours, since the site's prolog may make it. Otherwise this is a warning, and the later lines are judged in the folder where the script stays.

Correct the path, or make the folder.)",
});

const Check batch_unset_variable({
    .id = "batch.unset-variable",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
Under `set -u`, a line reads a variable or an argument that is not set, which ends the shell. Scripts that conda runs as it activates an environment often do, such as MKL's. Slurm sets `SLURM_CPUS_PER_TASK`, `SLURM_ARRAY_TASK_ID` and their like only if the job has the matching option; that is a warning, since the site may add it.

Write `${NAME:-}` in a line of your own. Around `conda activate`, write `set +u` before and `set -u` after.)",
});

const Check batch_shell({
    .id = "batch.shell",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
A line fails because the job's shell is not the one that you type in, and Python is never reached. `conda activate` needs a shell function that a job does not inherit. `source` and its kin need bash, while `sbatch --wrap` uses `/bin/sh`. A `#!` line passes all that follows its program as one word, so `#!/usr/bin/env bash -l` and `#!/bin/bash -euo pipefail` start no shell.

Source conda's `etc/profile.d/conda.sh` first. For bash, begin the script with `#!/bin/bash`.)",
});

// A value may be a secret, so only a name that the line spells out is shown.
Finding absent(const Check& check, const Mistake& mistake, const char* what) {
    Finding finding{check, Basis::suspicion,
                    mistake.is_literal ? fmt::format("there is no {} {}", what, mistake.name)
                                       : fmt::format("the {} that the line names does not exist", what)};
    finding.cause.file = mistake.name.starts_with('/') ? mistake.name : "";
    return finding;
}

void offer_in_place(Finding& finding, const std::string& command, const std::optional<std::string>& nearest) {
    if (nearest) {
        finding.fixes.insert(finding.fixes.begin(),
                             {command + program::path_word(*nearest), false, "the nearest name"});
    }
}

Fix conda_setup(const Environment& environment) {
    const Strings roots = program::conda_roots(environment);
    const auto root = std::ranges::find_if(
        roots, [](const std::string& folder) { return exists(folder + "/etc/profile.d/conda.sh"); });
    return {". " + program::path_word((root == roots.end() ? "CONDA" : *root) + "/etc/profile.d/conda.sh"),
            false, "before that line, and then use `conda activate`"};
}

Finding absent_module(const Mistake& mistake) {
    Finding finding = absent(batch_module, mistake, "module");
    Strings names;
    for (const profile::Modulefile& file :
         profile::ModuleTree(true).modules(mistake.environment.list("MODULEPATH"))) {
        names.push_back(contains(mistake.name, "/") ? file.name : file.name.substr(0, file.name.find('/')));
    }
    finding.fixes = {{"module spider " + (mistake.is_literal ? shell_quote(mistake.name) : "NAME"), false,
                      "shows its versions, and what to load first"}};
    offer_in_place(finding, "module load ", likely_meant(mistake.name, names));
    return finding;
}

Finding absent_environment(const Mistake& mistake) {
    Finding finding = absent(batch_environment, mistake, "conda environment");
    const Environment& environment = mistake.environment;
    Strings names;
    for (const std::string& folder : program::conda_folders(program::conda_roots(environment), environment)) {
        std::ranges::copy_if(names_in(folder), std::back_inserter(names), [&](const std::string& name) {
            return program::is_conda_prefix(join_path(folder, name));
        });
    }
    finding.fixes = {{"conda env list", false, "shows those that you have"}};
    offer_in_place(
        finding, "conda activate ",
        contains(mistake.name, "/") ? nearest_path(mistake.name) : likely_meant(mistake.name, names));
    return finding;
}

Finding absent_path(const Check& check, const Mistake& mistake, const char* what, const char* command) {
    Finding finding = absent(check, mistake, what);
    const std::optional<std::string> nearest = nearest_path(mistake.name);
    if (nearest && is_directory(*nearest) == (mistake.kind == Mistake::Kind::folder)) {
        offer_in_place(finding, command, nearest);
    } else if (file_name(mistake.name) == "activate" && file_name(parent_path(mistake.name)) != "bin") {
        finding.summary = "`source activate` finds no conda on PATH";
        finding.fixes = {conda_setup(mistake.environment)};
    } else {
        finding.fixes = {{"ls " + program::path_word(existing_part(mistake.name)), false,
                          "the path leads no further than this"}};
    }
    return finding;
}

Finding not_executable(const Mistake& mistake) {
    Finding finding{batch_file,
                    Basis::suspicion,
                    "the file that the line runs is not executable",
                    {},
                    {{"chmod +x " + program::path_word(program::tidy_path("", mistake.name))}}};
    finding.cause.file = mistake.name;
    return finding;
}

Finding absent_output_folder(const Mistake& mistake) {
    Finding finding = absent(batch_folder, mistake, "folder");
    finding.summary += ", so the command, whose output goes there, is not run";
    finding.fixes = {{"mkdir -p " + (mistake.is_literal ? program::path_word(mistake.name) : "FOLDER"), false,
                      "before that line"}};
    return finding;
}

Finding unset_variable(const Mistake& mistake) {
    const bool is_of_package = contains(mistake.place.file, "/activate.d/");
    return {batch_unset_variable,
            Basis::suspicion,
            fmt::format("${} is not set, which ends the shell under `set -u`", mistake.name),
            {},
            {is_of_package
                 ? Fix{"set +u", false, "before the environment is activated"}
                 : Fix{fmt::format("${{{}:-}}", mistake.name), false, "in its place, or give it a value"}}};
}

// SLURM_CPUS_PER_TASK comes with --cpus-per-task.
Finding missing_option(const Mistake& mistake) {
    const std::string option =
        replace_all(to_lower(mistake.name.substr(mistake.name.find('_') + 1)), "_", "-");
    Finding finding{
        batch_unset_variable,
        Basis::suspicion,
        fmt::format("the line fails without ${}, which Slurm does not set for this job", mistake.name),
        {},
        {{option.starts_with("array") ? "--array=0" : fmt::format("--{}=1", option), false,
          "or with the numbers that you want"}}};
    finding.cast_doubt("the site may add that option");
    return finding;
}

Finding finding_of(const Mistake& mistake) {
    switch (mistake.kind) {
        case Mistake::Kind::module:
            return absent_module(mistake);
        case Mistake::Kind::environment:
            return absent_environment(mistake);
        case Mistake::Kind::sourced_file:
            return absent_path(batch_file, mistake, "file", ". ");
        case Mistake::Kind::requirements:
            return absent_path(batch_file, mistake, "file", "pip install -r ");
        case Mistake::Kind::bad_requirement:
            return {batch_file,
                    Basis::suspicion,
                    "pip cannot read a requirement, and so installs nothing",
                    {},
                    {{"NAME==VERSION", false, "in its place, with two signs and no more words"},
                     {"conda install --file FILE", false, "in place of pip, for a list that conda wrote"}}};
        case Mistake::Kind::program:
            return absent_path(batch_file, mistake, "file", "");
        case Mistake::Kind::interpreter:
            return {batch_file,
                    Basis::suspicion,
                    fmt::format("there is no file {} to run the script", mistake.name),
                    {},
                    {{"#!/" + mistake.name, false, "with the first slash"}}};
        case Mistake::Kind::first_line:
            return {
                batch_shell,
                Basis::suspicion,
                "the words after the program of the #! line are passed as one, so the shell does not start",
                {},
                {{"#!/bin/bash -l", false, "with at most one word after the shell; give the rest to `set`"}}};
        case Mistake::Kind::not_executable:
            return not_executable(mistake);
        case Mistake::Kind::assignment:
            return {batch_file,
                    Basis::suspicion,
                    "a word of the form NAME=VALUE is taken for the program to run",
                    {},
                    {{"env NAME=VALUE ...", false,
                      "only the shell assigns, and only at the start of a line as written"}}};
        case Mistake::Kind::output_folder:
            return absent_output_folder(mistake);
        case Mistake::Kind::folder:
            return absent_path(batch_folder, mistake, "folder", "cd ");
        case Mistake::Kind::unset_variable:
            return unset_variable(mistake);
        case Mistake::Kind::needs_option:
            return missing_option(mistake);
        case Mistake::Kind::no_pip:
            return {batch_file,
                    Basis::suspicion,
                    "the venv has no pip, so the line fails, or runs the system's pip",
                    {},
                    {{"uv pip ...", false, "in its place, if uv made the venv"},
                     {"python -m ensurepip --default-pip", false, "once, with the venv active"}}};
        case Mistake::Kind::no_conda:
            return {
                batch_shell,
                Basis::suspicion,
                fmt::format("`{0} activate` fails, since {0} is not set up in this shell", mistake.name),
                {},
                {mistake.name == "conda" ? conda_setup(mistake.environment)
                                         : Fix{fmt::format("eval \"$({} shell hook -s bash)\"", mistake.name),
                                               false, "before that line"}}};
        default:
            return {batch_shell,
                    Basis::suspicion,
                    fmt::format("`{}` fails, since this shell is not bash", mistake.name),
                    {},
                    {mistake.name == "source" ? Fix{". FILE", false, "in place of `source FILE`"}
                                              : Fix{"#!/bin/bash", false, "as the script's first line"}}};
    }
}

}  // namespace

Finding describe_mistake(const Mistake& mistake, bool ends_job) {
    Finding finding = finding_of(mistake);
    if (mistake.place.line > 0) {
        finding.evidence = {{run_at, short_line_text(mistake.place)}};
    }
    if (ends_job) {
        finding.basis = Basis::proof;
        finding.evidence.push_back({"then", "the script fails, with no work done"});
    }
    if (batch_folder == finding.id && !is_users_own(existing_part(mistake.name))) {
        finding.cast_doubt("the site may make it when the job starts");
    }
    return finding;
}

}  // namespace torch_env::nested
