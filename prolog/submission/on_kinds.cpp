#include "submission/on_kinds.hpp"

#include "core/files.hpp"
#include "imports/imports.hpp"
#include "job/cpu_step.hpp"
#include "job/unknown_name.hpp"
#include "launch/limits.hpp"
#include "libraries/own_code.hpp"
#include "libraries/own_libraries.hpp"
#include "packages/program.hpp"
#include "pipeline/flow.hpp"
#include "program/from_folders.hpp"
#include "slurm/request.hpp"
#include "submission/grounds.hpp"
#include "submission/job_options.hpp"
#include "submission/login.hpp"
#include "submission/not_judged.hpp"

namespace torch_env::submission {
namespace {

void send_to(Request& request, const Destination& destination) {
    request.task.partition = destination.partition;
    request.task.node = destination.node;
    request.task.job_has_gpus = destination.has_devices;
    request.task.gpus_on_node = destination.has_devices ? 1 : 0;
}

// The real imports, where this host has the nodes' packages.
Findings try_imports_for_nodes(const Job& command, const Findings& earlier, const SharedFiles& shared) {
    const bool is_guess = command.machine->kind->presumed_shared.has_value();
    const std::string doubt = shared.doubt_about_imports(command);
    if (!shared.has_same_architecture() || (!doubt.empty() && !is_guess)) {
        return {};
    }
    Findings findings = imports::try_imports(command, earlier);
    for (Finding& finding : findings.found) {
        const bool is_of_library = check_of(finding).needs == Needs::libraries;
        const std::string why =
            !is_of_library || !doubt.empty() ? doubt
            : is_guess                       ? "the nodes may have other libraries than this host"
                       : shared.doubt_about_libraries(command, command.system().searched_folders());
        if (!why.empty()) {
            finding.cast_doubt(why);
        }
    }
    for (NotChecked& gap : findings.not_checked) {
        gap = gap.what == "python" ? python_not_judged(command, gap.reason) : gap;
    }
    return findings;
}

// The job's Python, if it is for another CPU than the nodes' and they would get the same file.
std::optional<program::Interpreter> foreign_python(const Job& command, const Job& here,
                                                   const SharedFiles& shared, int nodes) {
    const std::string& python = command.program.interpreter;
    const int own = command.program.kind == program::Kind::python && !command.program.runner
                        ? here.system().file(here.system().real(python)).machine
                        : 0;
    if (own == 0 || own == nodes || !shared.shares(python)) {
        return std::nullopt;
    }
    const std::string detail = fmt::format("its format is {}, and the nodes are {}",
                                           loader::machine_name(own), loader::machine_name(nodes));
    return program::Interpreter{program::StartFailure{program::StartFailure::Type::cannot_execute, detail},
                                python};
}

}  // namespace

Job KindEvaluator::move(const Job& job, const Destination& destination) const {
    Job moved = job.on(here_.session->machine_like(destination.kind, destination.node));
    send_to(moved.request, destination);
    return moved;
}

const Job& KindEvaluator::prepare(const Destination& destination) {
    Request request = here_.request;
    send_to(request, destination);
    request.task.asked_for_zero =
        request.task.asked_for_zero || slurm::accelerators_asked(submitted_.options) == slurm::Asked::zero;
    request.task.asked = submitted_.options;
    if (request.distributed) {
        request.task.asked["torch-dist"] = "";
    }
    request.bind = request.distributed = request.confirm = false;
    request.script = submitted_.script;
    const bool has_python = may_run_python(request, submitted_);
    const auto at_login =
        has_python ? environment_at_login(here_, submitted_, destination.kind) : std::nullopt;
    request.environment = at_login.value_or(request.environment);
    // Slurm has yet to set them, whatever the submitter has.
    forget_device_choice(request.environment);

    Session& session = *here_.session;
    Job& job =
        prepared_.emplace_back(session, session.machine_like(destination.kind, destination.node), request);
    job.program = program::identify(request.command, job.incoming, request.directory);
    if (!submitted_.unexamined.empty() && !at_login) {
        hidden_.insert(&job);
    }
    if (has_python && !hidden_.contains(&job)) {
        job = pipeline::prepare(session, *job.machine, request);
        if (!job.reading && job.program.kind != program::Kind::unknown) {
            job.commands = {job};
        }
    } else if (const auto profile = profile::find_profile(
                   session.lua, std::string(trim(request.profile.value_or(""))), destination.partition)) {
        job.platform = profile->platform;  // enough to hold its request against the nodes' hardware
    }
    return job;
}

const KindEvaluator::Modelled& KindEvaluator::model(const Job& command, const Job& job,
                                                    const Destination& destination) {
    const std::pair key(&command, destination.kind.system.get());
    if (const auto known = modelled_.find(key); known != modelled_.end()) {
        return known->second;
    }
    Job moved = move(command, destination);
    // What went wrong with the script's modules bears on each command.
    std::ranges::copy_if(job.reading ? job.findings.found : std::vector<Finding>{},
                         std::back_inserter(moved.findings.found),
                         [](const Finding& finding) { return finding.culprit == Culprit::site; });
    const int nodes = destination.kind.system->host.machine;
    if (moved.program.kind == program::Kind::python && nodes != here_.system().host().machine) {
        moved.interpreter =
            program::interpreter_from_folders(moved.program, moved.unadjusted(), loader::machine_name(nodes));
    }
    Findings findings;
    if (moved.usable &&
        (moved.program.kind != program::Kind::python || (moved.interpreter && !moved.interpreter->failure))) {
        libraries::put_own_libraries_first(moved);
        moved.leaves_torch_alone = libraries::leaves_torch_alone(moved);
        findings = pipeline::evaluate(moved);
    }
    Strings searched = moved.system().searched_folders();
    return modelled_.emplace(key, Modelled{std::move(moved), std::move(findings), std::move(searched)})
        .first->second;
}

// What the flow finds on this host, with its real interpreter. Null if that cannot be asked.
const Findings* KindEvaluator::try_here(const Job& command) {
    if (!here_.request.confirm || !command.interpreter || command.interpreter->failure) {
        return nullptr;
    }
    const auto [tried, is_new] = tried_here_.try_emplace(&command);
    if (is_new) {
        Job job = command.on(here_.session->here);
        job.request.confirm = true;
        job.request.skips.insert(job.request.skips.end(), {"local", imports::package_import});
        libraries::put_own_libraries_first(job);
        tried->second = pipeline::evaluate(job);
    }
    return &tried->second;
}

void KindEvaluator::confirm(const Job& command, Finding& finding) {
    const Findings* const real = try_here(command);
    for (const Finding& other : real != nullptr ? real->found : std::vector<Finding>{}) {
        if (other.id == finding.id && other.cause.package == finding.cause.package &&
            other.cause.needs == finding.cause.needs) {
            finding.basis = other.basis;
            if (!other.real_error.empty()) {
                finding.confirm(other.real_error);
            }
            return;
        }
    }
    finding.cast_doubt("the nodes' facts predict it, but Python on this host does not show it");
}

Findings KindEvaluator::evaluate_options(const Destination& destination) {
    if (!of_options_) {
        of_options_ = check_job_options(here_, submitted_);
    }
    const SharedFiles shared(here_, destination.kind);
    return as_far_as_shared(*of_options_, [&](const std::string& path) { return shared.shares(path); });
}

Findings KindEvaluator::evaluate_command(const Job& prepared, const Job& job,
                                         const Destination& destination) {
    // Its own line names a profile that there is none of.
    if (job.usable && !prepared.usable && prepared.request.named_environment.empty() &&
        prepared.findings.found.front().culprit == Culprit::job) {
        return {{allow_for_nodes(prepared.findings.found.front(), prepared.request, false)}};
    }
    const bool is_guess = destination.kind.presumed_shared.has_value();
    const SharedFiles shared(here_, destination.kind);
    const Modelled& modelled = model(prepared, job, destination);
    Job command = move(modelled.command, destination);
    Findings found = modelled.findings;
    const auto doubt_about_program = [&] {
        return shared.doubt_about_program(command, job.reading.value_or(batch::Reading{}));
    };
    if (auto foreign = foreign_python(command, here_, shared, destination.kind.system->host.machine);
        foreign && !is_guess) {
        found = packages::check_program(
            {command.program, &command.interpreter.emplace(*std::move(foreign)), command.environment},
            here_.lua());
    } else if (command.program.kind == program::Kind::python &&
               (!command.interpreter || command.interpreter->failure)) {
        return {{}, {python_not_started(command)}};
    } else {
        found.add(pipeline::evaluate_hardware_of(command, job));
    }

    // The node has the same script and packages, so the real import's word replaces the prediction.
    const bool doubts_imports = std::ranges::any_of(found.found, [&](const Finding& finding) {
        return needs_imports(finding) && finding.is_fault() &&
               shared.doubt_about_imports(command, absent_module(finding)).empty();
    });
    if (const Findings* const real =
            doubts_imports && shared.has_same_architecture() && doubt_about_program().empty()
                ? try_here(prepared)
                : nullptr) {
        std::erase_if(found.found, needs_imports);
        std::ranges::copy_if(real->found, std::back_inserter(found.found), needs_imports);
    }

    Findings kept{{}, gaps_of(command, found.not_checked)};
    for (Finding& finding : found.found) {
        const Needs needs = check_of(finding).needs;
        if (finding.culprit != Culprit::job || !can_be_judged_before_queue(needs) ||
            (!finding.is_fault() && !here_.request.with_advice)) {
            continue;
        }
        std::string doubt = doubt_about_program();
        if (doubt.empty() && !(command.interpreter && command.interpreter->failure)) {
            doubt = doubt_about(finding, command, shared, modelled.searched);
        }
        if (!doubt.empty() && !is_guess) {
            kept.not_checked.push_back(unconfirmed(finding, command, doubt));
            continue;
        }
        const bool needs_trial = needs_libraries(finding, command) &&
                                 (finding.is_grave() || (finding.is_fault() && needs == Needs::packages));
        const std::optional<bool> holds_in_job =
            finding.cause.kind == Cause::Kind::resource_limit ? launch::inherits_address_limit(job) : true;
        if (holds_in_job == false) {
            continue;
        }
        if (!holds_in_job) {
            finding.cast_doubt("Slurm may not hand this limit on to the job");
        } else if (needs_trial && shared.has_same_architecture()) {
            confirm(prepared, finding);
        } else if (needs_trial) {
            finding.cast_doubt("the job's Python cannot be tried on this host");
        }
        if (is_guess && (!doubt.empty() || needs == Needs::libraries)) {
            finding.cast_doubt(needs == Needs::libraries ? "the nodes may have other libraries than this host"
                                                         : doubt);
        }
        kept.add(std::move(finding));
    }
    if (here_.request.confirm && command.usable && !submitted_.interactive && doubt_about_program().empty()) {
        kept.add(try_imports_for_nodes(command, kept, shared));
    }
    return kept;
}

Findings KindEvaluator::evaluate_job(const Job& job, const Destination& destination) {
    const SharedFiles shared(here_, destination.kind);
    std::vector<Findings> of_each;
    for (const Job& command : job.commands) {
        of_each.push_back(
            command.program.kind == program::Kind::container
                ? containers_.evaluate(command, job, shared, model(command, job, destination).findings)
                : evaluate_command(command, job, destination));
    }
    Findings findings;
    if (job.reading) {
        findings = combine_for_submitter(
            job, of_each, job.reading->mistakes.empty() ? "" : shared.doubt_about_reading(job, *job.reading));
    } else if (of_each.empty()) {
        findings.not_checked = {not_examined(job, submitted_, hidden_.contains(&job))};
    } else {
        findings = std::move(of_each.front());
    }

    // A broken node may be mended before the job starts, and the job's own variables are not set yet.
    Job whole = move(job, destination);
    whole.interpreter.reset();
    for (const Finding& finding : pipeline::evaluate_hardware(whole).found) {
        if (check_of(finding).needs == Needs::request) {
            findings.add(finding);
        } else if (finding.culprit != Culprit::job) {
            findings.not_checked.push_back({finding.id, "by the nodes' facts, " + finding.summary});
        }
    }
    findings.add(evaluate_options(destination));
    if (job.program.interactive || submitted_.interactive) {
        for (Finding& finding : findings.found) {
            finding.cast_doubt("the job is interactive");
        }
    }
    tell_only_one(findings, here_.policy());
    return findings;
}

Findings KindEvaluator::evaluate(const Destination& destination) {
    const auto own = std::ranges::find_if(prepared_, [&](const Job& job) {
        return job.machine->kind->system == destination.kind.system &&
               job.request.task.partition == destination.partition;
    });
    if (own != prepared_.end() || prepared_.empty()) {
        return evaluate_job(own != prepared_.end() ? *own : prepare(destination), destination);
    }
    // The modules chosen for another kind usually do. If they seem not to, this kind may get others.
    Findings findings = evaluate_job(prepared_.front(), destination);
    const auto may_depend_on_modules = [](const Finding& finding) {
        return finding.is_fault() && check_of(finding).needs != Needs::request;
    };
    return std::ranges::any_of(findings.found, may_depend_on_modules)
               ? evaluate_job(prepare(destination), destination)
               : findings;
}

}  // namespace torch_env::submission
