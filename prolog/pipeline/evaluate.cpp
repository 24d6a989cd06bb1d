#include "devices/devices.hpp"
#include "imports/imports.hpp"
#include "install/wheelhouse.hpp"
#include "job/command_text.hpp"
#include "job/setup.hpp"
#include "job/site_rules.hpp"
#include "job/unsure.hpp"
#include "launch/checks.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/profile_libraries.hpp"
#include "libraries/torch_check.hpp"
#include "libraries/torch_model.hpp"
#include "nested/in_image.hpp"
#include "nested/script_commands.hpp"
#include "pipeline/flow.hpp"
#include "pipeline/python_finder.hpp"

namespace torch_env::pipeline {
namespace {

libraries::TorchOutcome check_libraries(const Job& job) {
    const program::Interpreter* const python = job.own_interpreter();
    // Torch is left alone where the job only installs packages: the user may be mending it.
    if (const auto torch = python != nullptr && !python->script.manages_packages
                               ? libraries::torch_at_hand(job)
                               : std::nullopt) {
        libraries::TorchOutcome outcome = libraries::check_torch(job, *torch);
        devices::add_vendor_fixes(outcome.findings, *python, job.lua());
        return outcome;
    }
    // What the profile owes to an unknown program does not matter once its script has been read to the end.
    const bool is_known = job.reading && job.reading->is_complete() && !job.commands.empty();
    return {is_known ? Findings{} : libraries::check_profile_libraries(job)};
}

// What the job will really get from its modules is not known, so nothing can be held against it.
void withdraw_faults(Findings& findings, const Job& job) {
    const profile::Withheld& withheld = job.withheld;
    if (!withheld.unseen.empty()) {
        findings.not_checked.push_back({"modules", withheld.unseen, !job.request.runs});
    }
    for (Finding& finding : std::exchange(findings.found, {})) {
        if (finding.is_fault()) {
            findings.not_checked.push_back({finding.id, withheld.reason()});
        } else {
            findings.add(std::move(finding));
        }
    }
}

bool can_do_without_modules(const Job& job) {
    if (const program::Interpreter* const python = job.own_interpreter()) {
        const program::Script& script = python->script;
        return !python->failure && (script.manages_packages || job.leaves_torch_alone ||
                                    (!python->torch && script.not_read.empty() && script.problems.empty()));
    }
    // A binary may be a wrapper around Python, unless it is one such as tar or ls.
    return (job.needs_nothing &&
            (job.is_bystander() || may_run_shell_commands(job) || !mentions_python(job.request.command))) ||
           (job.request.task.step != slurm::Step::batch && !job.program.name.empty() &&
            !job.program.name.ends_with("sh") && !batch::may_lead_to_python(job.program.name));
}

// A module that failed to load matters only if the job is then the worse for it.
void excuse_profile_fault(Finding& finding, const Job& job, bool torch_loads) {
    const bool is_for_others =
        finding.id == module_load_failed.id && job.program.kind == program::Kind::unknown;
    if (const auto torch = is_for_others ? libraries::torch_at_hand(job) : std::nullopt) {
        torch_loads = libraries::torch_loads(job, *torch, job.unadjusted());
    }
    if (torch_loads || (is_for_others && job.reaches_sound_torch)) {
        finding.cast_doubt("PyTorch loads without it");
    } else if (job.policy().skips_check(finding.id)) {
        finding.cast_doubt("this check is skipped");
    }
}

Findings evaluate_program(const Job& job, bool tries_imports) {
    Findings findings = job.findings;
    const libraries::TorchOutcome libraries = check_libraries(job);
    for (Finding& finding : findings.found) {
        if (finding.is_grave() && check_of(finding).needs == Needs::profile) {
            excuse_profile_fault(finding, job, libraries.loads);
        }
    }
    findings.add(Inspection<Job>::run_all(job));
    // Submission enters an image once for all kinds of node.
    if (const Request& request = job.request; nested::enters_image(job.program) && !request.runs &&
                                              !request.starts_task && job.machine->kind == nullptr &&
                                              !findings.has_grave()) {
        std::erase_if(findings.not_checked, [](const NotChecked& gap) { return gap.what == "python"; });
        findings.add(nested::evaluate_in_image(job).findings);
    }
    findings.add(libraries.findings);
    drop_explained(findings);
    // Only now, so that the failure has first explained the libraries that are missing for it.
    for (Finding& finding : findings.found) {
        if (module_load_failed == finding.id && finding.is_grave() && can_do_without_modules(job)) {
            finding.cast_doubt("this program does not need it");
        }
    }
    imports::add_known_cures(job, findings);
    if (tries_imports) {
        findings.add(imports::try_imports(job, findings));
        findings.add(imports::check_opened_libraries(job, findings));
    }
    withdraw_if_unsure(job, findings);
    install::point_to_wheelhouse(job, findings);
    return findings;
}

Findings evaluate_job(const Job& job, bool tries_imports);

Findings evaluate_command(const Job& command, const Job& script, bool tries_imports) {
    Findings findings = evaluate_job(command, tries_imports);
    if (command.own_platform()) {
        findings.add(evaluate_hardware_of(command, script, findings));
    }
    // A step will give its own warnings, if it starts at all. It does not see a launcher inside a script.
    if (command.line.through_srun && script.request.starts_task) {
        std::erase_if(findings.found, [&command](const Finding& finding) {
            return !finding.is_grave() && launch::setting_outer_job != finding.id &&
                   (command.line.starts_step || !launch::is_about_ranks(finding));
        });
    }
    return findings;
}

// Each library and each import is sought along these, so their cost multiplies. Empty within the limits.
std::string limit_passed(const Job& job) {
    constexpr std::size_t most_entries = 10'000;
    constexpr std::size_t most_packages = 20'000;
    for (const char* name : {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "MODULEPATH"}) {
        if (job.environment.list(name).size() > most_entries) {
            return fmt::format("{} has more than {} entries", name, most_entries);
        }
    }
    return job.interpreter && job.interpreter->distributions.size() > most_packages
               ? fmt::format("Python has more than {} packages", most_packages)
               : "";
}

Findings evaluate_job(const Job& job, bool tries_imports) {
    const bool is_judged = job.usable && job.policy().mode != Mode::off;
    if (const std::string limit = is_judged ? limit_passed(job) : ""; !limit.empty()) {
        Findings findings = job.findings;
        for (Finding& finding : findings.found) {
            finding.cast_doubt("the job itself is not checked");
        }
        findings.not_checked.push_back({"python", limit, false});
        return findings;
    }
    Findings findings = is_judged ? evaluate_program(job, tries_imports) : job.findings;
    if (job.usable && job.withheld.may_change_variables()) {
        withdraw_faults(findings, job);
    }
    if (is_judged && job.commands.empty()) {
        findings.add(run_site_checks(job));
    }
    if (is_judged && job.reading) {
        std::vector<Findings> of_each;
        for (const Job& command : job.commands) {
            of_each.push_back(evaluate_command(command, job, tries_imports));
        }
        findings.add(nested::combine_commands(job, std::move(of_each)));
    }
    return findings;
}

}  // namespace

// The devices are judged once for a job that has a platform. Under `auto` only its commands have one.
Findings evaluate_hardware_of(const Job& command, const Job& script, const Findings& earlier) {
    const bool only_installs = command.interpreter && command.interpreter->script.manages_packages;
    Findings kept;
    for (const Finding& finding : evaluate_hardware(command, earlier).found) {
        const Needs needs = check_of(finding).needs;
        const bool is_of_software = needs == Needs::driver || needs == Needs::toolkit;
        // What a script makes of the variables that choose devices is often known only when it runs.
        const bool is_of_devices = needs == Needs::request || (needs == Needs::devices && finding.is_grave());
        if (is_of_software ? finding.culprit == Culprit::job || !script.platform
                           : is_of_devices && !script.platform && !only_installs) {
            kept.add(finding);
        }
    }
    return kept;
}

Findings evaluate(const Job& job) {
    // A job that is starting is about to import them itself.
    return evaluate_job(job, job.request.confirm && !job.request.runs && !job.request.starts_task);
}

}  // namespace torch_env::pipeline
