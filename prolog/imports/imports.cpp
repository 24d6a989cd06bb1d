#include "imports/imports.hpp"

#include <sys/stat.h>

#include <ctime>

#include "core/files.hpp"
#include "imports/causes.hpp"
#include "job/unsure.hpp"
#include "libraries/load_finding.hpp"
#include "packages/program_groups.hpp"
#include "program/mentions.hpp"
#include "wheels/requirement.hpp"

namespace torch_env::imports {

const Check package_import({
    .id = "package.import",
    .needs = Needs::packages,
    .stands_for_rules = true,
    .text = R"(
An installed package that the job imports was really imported, and failed.

Usually two packages disagree: one asks for a release or a name that the other does not have. The report names both, or the variable that puts a stranger ahead of your own copy. A fix marked "checked" was tried. The others follow from the packages' metadata, since no index is asked.

The imports are tried at submission and by `torch-env check`, in an empty folder, for 10 seconds unless the site says otherwise. Your own code is never run. A crash, and a failure that the submit host's lack of an accelerator or of a job could explain, is only a warning. `--torch-skip=package.import` leaves the trial out.)",
});

namespace {

using program::Certainty;
using program::Statement;

std::string package_of(const Statement& statement) {
    return program::top_module(statement.subject);
}

// As a purge of old files or a cancelled install leaves it. Only the packages at its top are looked for.
bool has_lost_a_folder(const program::Distribution& torch) {
    const auto changed = [](const std::string& path) {
        struct stat status {};
        stat(path.c_str(), &status);
        return status.st_mtime;
    };
    // The record is long, and is read only if the folder has changed since the installer and Python wrote to
    // it.
    const std::time_t last = changed(torch.site + "/torch");
    if (last <= changed(torch.metadata + "/RECORD") || last <= changed(torch.site + "/torch/__pycache__")) {
        return false;
    }
    const std::string record = read_file(torch.metadata + "/RECORD").value_or("");
    const auto present = list_directory(torch.site + "/torch");
    constexpr std::string_view start = "\ntorch/";
    for (std::size_t at = record.find(start); present && at != std::string::npos;
         at = record.find(start, at + 1)) {
        const std::string_view rest = std::string_view(record).substr(at + start.size());
        const std::string_view name = rest.substr(0, rest.find('/'));
        if (rest.substr(name.size()).starts_with("/__init__.py,") && !contains(name, "\n") &&
            std::ranges::count(*present, name, &DirectoryEntry::name) == 0) {
            return true;
        }
    }
    return false;
}

// The model of ld.so vouches for torch's libraries, and its metadata for the packages that it imports.
bool is_worth_trying(const Job& job) {
    const program::Interpreter& python = *job.own_interpreter();
    bool has_torch = false;
    for (const Statement& statement : python.script.statements) {
        if (statement.certainty != Certainty::guarded && package_of(statement) != "torch") {
            return true;
        }
        has_torch = has_torch || statement.certainty != Certainty::guarded;
    }
    const auto is_foreign = [&job](const std::string& folder) { return holds_another_torch(job, folder); };
    if (has_torch && std::ranges::any_of(job.program_environment().list("LD_LIBRARY_PATH"), is_foreign)) {
        return true;
    }
    const program::Distribution* const torch = has_torch ? python.distribution("torch") : nullptr;
    const auto is_unmet = [&python](const program::Requirement& wanted) {
        const program::Distribution* const installed = python.distribution(wanted.name);
        return !wanted.is_extra && installed != nullptr && !wheels::is_met_by(wanted, installed->version);
    };
    return torch != nullptr &&
           (std::ranges::any_of(requirements_of(*torch), is_unmet) || has_lost_a_folder(*torch));
}

// Skipping that finding must not bring the same cause back under another id.
bool explains_failure(const Finding& finding) {
    const Needs needs = check_of(finding).needs;
    return needs >= Needs::command && needs <= Needs::libraries && finding.is_fault() &&
           (finding.is_grave() || (!finding.doubt.empty() && needs != Needs::imports) ||
            !finding.real_error.empty());
}

// A clause, if a variable leads the package to a place that an earlier line of the script makes or changes.
std::string made_by_script(const Job& job) {
    for (const auto& [name, value] : job.environment.variables()) {
        if (value.starts_with('/') && !is_one_of(name, "PWD OLDPWD") && job.line.changes.touches(value)) {
            return fmt::format("an earlier line may make what {} names", name);
        }
    }
    return "";
}

bool is_in_system(const std::string& file) {
    return (file.starts_with("/usr/") || file.starts_with("/lib")) && !contains(file, "-packages/");
}

bool nodes_have(const loader::Remote& nodes, const std::string& soname) {
    return nodes.cache.contains(soname) || std::ranges::any_of(nodes.folders, [&](const auto& folder) {
               return nodes.find(join_path(folder.first, soname)) != nullptr;
           });
}

// For each library of this host's system that the nodes lack, the files that could not load there.
std::vector<program::Step> lacks_on_nodes(const Job& job, const Strings& loaded) {
    loader::System& here = job.session->here.system;
    const loader::Remote& nodes = *job.machine->kind->system;
    std::vector<program::Step> lacks;
    for (const std::string& library : loaded) {
        const bool is_covered = is_in_system(library) && nodes.folders.contains(parent_path(library));
        const std::string soname = is_covered || contains(here.host().default_folders, parent_path(library))
                                       ? here.file(library).soname
                                       : "";
        if (soname.empty() || nodes_have(nodes, soname)) {
            continue;
        }
        Strings names{soname};
        Strings files;
        for (std::size_t i = 0; i < names.size(); ++i) {
            for (const std::string& file : loaded) {
                // The nodes' own system was built against what they do have.
                if (!is_in_system(file) && !contains(files, file) &&
                    contains(here.file(file).needed, names[i])) {
                    files.push_back(file);
                    names.push_back(here.file(file).soname.empty() ? file_name(file)
                                                                   : here.file(file).soname);
                }
            }
        }
        std::ranges::sort(files);
        if (!files.empty()) {
            lacks.push_back(program::Step::lack(soname, files));
        }
    }
    std::ranges::sort(lacks, {}, &program::Step::words);
    return lacks;
}

// A clause, if the job has something that the trial went without, and that could well be the reason.
std::string why_job_differs(const Job& job, const Blame& blame, bool is_structural) {
    const program::Script& script = job.own_interpreter()->script;
    const Statement& statement = script.statements[blame.statement];
    if (statement.certainty != Certainty::certain || !statement.prepared.empty()) {
        const bool is_own_line = statement.subject.ends_with(':' + blame.name) || blame.name.empty();
        const Strings patches{'.' + blame.name + " =", '.' + blame.name + '=', '"' + blame.name + '"',
                              '\'' + blame.name + '\''};
        if (const auto mention = program::mention_of(
                job.program, script, is_own_line && statement.prepared.empty() ? Strings{} : patches)) {
            return *mention;
        }
    }
    const auto unknown = std::ranges::find_if(
        job.line.unknown_variables, [&](const std::string& name) { return steers_imports(name, script); });
    for (const std::string& reason :
         {blame.stopped, blame.unlike, statement.prepared,
          unknown == job.line.unknown_variables.end() ? ""
                                                      : *unknown + " is known only when the script runs"}) {
        if (!is_structural && !reason.empty()) {
            return reason;
        }
    }
    return "";
}

Findings judge_failure(const Job& job, const Setting& setting, const Blame& blame) {
    const program::Interpreter& python = *job.own_interpreter();
    const Statement& statement = python.script.statements[blame.statement];
    const std::string imported = statement.subject.substr(0, statement.subject.find(':'));
    const auto unchecked = [&](const std::string& why) {
        return Findings{{},
                        {{package_import, fmt::format("{} does not import here, but {}", imported, why)}}};
    };
    Finding finding{
        .id = package_import,
        .summary = fmt::format("{} cannot be imported",
                               blame.importers.empty() ? imported : blame.importers.front().str())};
    const bool is_of_library = blame.kind == "library" || blame.kind == "linking";
    bool is_structural =
        is_of_library ? blame_library(job, setting, blame, finding) : blame_packages(job, blame, finding);
    // The model has the nodes' own libraries, and finds nothing wrong. It does not know their symbols, but
    // those of torch are the same everywhere.
    if (is_of_library && !is_structural && job.machine->kind != nullptr) {
        is_structural = blame_library(job.on(job.session->here), setting, blame, finding);
        if (finding.cause.kind != Cause::Kind::other_torch) {
            return unchecked("the nodes may have other libraries");
        }
    }
    if (is_of_library && finding.cause.kind == Cause::Kind::no_library && blame.file.empty() &&
        !blame.unlike.empty()) {
        return unchecked(blame.unlike);
    }
    is_structural = add_known_cure(job, blame.error, finding) || is_structural;
    if (const std::string why = why_job_differs(job, blame, is_structural); !why.empty()) {
        return unchecked(why);
    }
    if (std::ranges::none_of(finding.fixes, &Fix::verified)) {
        blame_variable(job, setting, blame, finding);
    }
    finding.basis = Basis::proof;
    finding.cause.package = finding.cause.package.empty() ? package_of(statement) : finding.cause.package;
    if (statement.place.line > 0) {
        finding.evidence.push_back(
            {"imported_at", fmt::format("{}:{}", statement.place.file, statement.place.line)});
    }
    finding.confirm(libraries::first_line(blame.error));
    finding.evidence.push_back(packages::interpreter_evidence(python));

    const bool has_cause = is_structural || std::ranges::any_of(finding.fixes, &Fix::verified);
    for (const std::string& doubt :
         {blame.of_host, has_cause ? "" : blame.asked, has_cause ? "" : made_by_script(job), blame.stopped,
          statement.prepared, statement.doubt,
          std::string(statement.certainty == Certainty::certain ? "" : "the import is in a function")}) {
        if (!doubt.empty()) {
            finding.cast_doubt(doubt);
        }
    }
    return {{finding}};
}

}  // namespace

Findings try_imports(const Job& command, const Findings& earlier) {
    const program::Interpreter* const python = command.working_interpreter();
    if (python == nullptr || python->script.manages_packages || command.program.interactive ||
        command.withheld.may_change_variables() || command.policy().skips_check(package_import.id) ||
        std::ranges::any_of(earlier.found, explains_failure) || !is_worth_trying(command)) {
        return {};
    }
    if (time_for_imports(command.lua()).count() == 0) {
        return {};
    }
    if (python->version < Version{{3, 8}}) {
        return {{}, {{package_import, "before Python 3.8, a trial cannot keep packages from your files"}}};
    }
    Setting setting{command.environment, python->path};
    Attempt attempt = attempt_imports(command, setting);
    if (command.machine->kind != nullptr && !attempt.failure) {
        setting.lacks = lacks_on_nodes(command, attempt.pass.libraries);
        attempt = setting.lacks.empty() ? attempt : attempt_imports(command, setting);
    }
    if (!attempt.failure) {
        return attempt.passed()
                   ? Findings{}
                   : Findings{{}, {{package_import, attempt.late.value_or(attempt.pass.gap), !attempt.late}}};
    }
    const auto is_told = [&](const Finding& finding) {
        return finding.is_fault() && finding.cause.kind == Cause::Kind::no_module &&
               finding.cause.needs.starts_with(python->script.statements[attempt.failure->statement].subject);
    };
    Findings findings = std::ranges::any_of(earlier.found, is_told)
                            ? Findings{}
                            : judge_failure(command, setting, *attempt.failure);
    withdraw_if_unsure(command, findings);
    return findings;
}

}  // namespace torch_env::imports
