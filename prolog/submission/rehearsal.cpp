#include "submission/rehearsal.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "devices/device.hpp"
#include "job/site_rules.hpp"
#include "libraries/load_finding.hpp"
#include "libraries/torch_findings.hpp"
#include "packages/program.hpp"
#include "pipeline/cpu_step.hpp"
#include "pipeline/judge_job.hpp"
#include "pipeline/task.hpp"
#include "program/from_folders.hpp"
#include "program/shebang.hpp"
#include "submission/vantage.hpp"

namespace torch_env::submission {
namespace {

bool is_worth_saying(const Finding& finding) {
    return finding.is_grave() || finding.basis == Basis::suspicion;
}

bool is_in_groups(const Finding& finding, std::string_view groups) {
    return contains(split(groups, ' '), group_of(finding.id));
}

// What the build's own files and the node's facts decide between them.
bool is_settled_by_facts(const Finding& finding, const Prepared& prepared) {
    if (finding.id == libraries::library_architecture && prepared.interpreter &&
        prepared.interpreter->torch) {
        return std::ranges::any_of(finding.evidence, [&](const Evidence& evidence) {
            return evidence.key == "file" && is_inside(evidence.value, prepared.interpreter->torch->folder);
        });
    }
    return finding.id == libraries::torch_cpu_only || finding.id == libraries::torch_platform ||
           is_in_groups(finding, "driver device local");
}

// No import mends a script that is missing or does not compile.
bool needs_import(const Finding& finding) {
    return is_in_groups(finding, "script") && is_worth_saying(finding) &&
           finding.id != packages::script_missing && finding.id != packages::script_syntax;
}

bool is_about_request(const Finding& finding) {
    return finding.id == devices::device_not_requested || finding.id == devices::device_wrong_vendor;
}

// A summary names the cause, and after a comma what this particular machine has instead.
bool has_same_cause(const Finding& one, const Finding& other) {
    return one.id == other.id &&
           one.summary.substr(0, one.summary.find(", ")) == other.summary.substr(0, other.summary.find(", "));
}

std::string doubt_about(const Finding& finding, const pipeline::Examined& examined, const Vantage& vantage,
                        const Strings& searched) {
    std::string doubt = is_settled_by_facts(finding, examined.prepared)
                            ? vantage.doubt_about_torch(examined)
                            : vantage.doubt_about_imports(examined);
    if (doubt.empty() && is_in_groups(finding, "driver")) {
        // A folder of the node's own may hold a newer libcuda.
        return vantage.doubt_about_libraries(examined, examined.prepared.environment.list("LD_LIBRARY_PATH"));
    }
    if (doubt.empty() && !is_settled_by_facts(finding, examined.prepared) &&
        !is_in_groups(finding, "python script")) {
        return vantage.doubt_about_libraries(examined, searched);
    }
    return doubt;
}

// Slurm has yet to set them, whatever the submitter has.
void forget_device_choice(Environment& environment) {
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
        environment.unset(name);
    }
}

devices::TaskSurvey survey_of(const slurm::Task& task, const Placement& placement) {
    // A source with no files: nothing may be looked up on this host.
    devices::TaskSurvey survey{
        {.topology_file = "the node's facts"}, task, node::Topology{}, placement.kind.accelerators};
    survey.task.job_has_gpus = placement.has_devices;
    survey.task.gpus_on_node = placement.has_devices ? 1 : 0;
    if (!placement.has_devices && placement.kind.confines_devices) {
        for (node::Inventory* inventory :
             {&survey.accelerators.nvidia, &survey.accelerators.amd, &survey.accelerators.ascend}) {
            for (node::Accelerator& device : inventory->devices) {
                device.file.access = node::Access::confined;
            }
        }
    }
    return survey;
}

}  // namespace

pipeline::Adapt Rehearsal::standing_for(const Placement& placement) {
    return [this, system = placement.kind.system](Context& context) {
        context.system.stand_for(system, &here_.system);
    };
}

Request Rehearsal::request_on(Request request, const Placement& placement) const {
    request.task.partition = placement.partition;
    request.task.node = placement.node;
    request.task.asked_for_zero =
        request.task.asked_for_zero || slurm::accelerators_asked(job_.options) == slurm::Asked::zero;
    request.bind = request.distributed = request.confirm = false;
    return request;
}

Rehearsal::Plan& Rehearsal::make_plan(const Placement& placement) {
    Plan& plan = plans_.emplace_back(Plan{placement.kind.system.get(), placement.partition});
    Request submitted = request_on(here_.request, placement);
    forget_device_choice(submitted.environment);
    Context context(std::move(submitted));
    standing_for(placement)(context);
    const Request& request = context.request;
    const program::Program program = program::identify(request.command, context.incoming, request.directory);
    const bool is_shell_file =
        !job_.script && program.kind == program::Kind::unknown && program::has_shebang(program.path);
    const bool may_be_python =
        program.kind == program::Kind::python || is_shell_file ||
        batch::may_lead_to_python(job_.script ? job_.script->text : join(request.command, " "));
    if (!job_.unexamined.empty() || !may_be_python || program.kind == program::Kind::container) {
        plan.prepared = {.environment = context.incoming, .program = program};
        if (const auto profile = request.profile
                                     ? profile::find_profile(context.lua, std::string(trim(*request.profile)),
                                                             placement.partition)
                                     : std::nullopt) {
            plan.prepared.platform = profile->platform;
        }
        return plan;
    }
    plan.prepared = load_modules(context);
    plan.job = pipeline::examine_script(context, plan.prepared, job_.script, standing_for(placement));
    if (!plan.job.is_script && plan.prepared.program.kind != program::Kind::unknown &&
        plan.prepared.program.kind != program::Kind::container) {
        plan.job.commands.push_back({{}, request, plan.prepared});
    }
    for (pipeline::Examined& examined : plan.job.commands) {
        // What went wrong with the job's modules bears on each command.
        std::ranges::copy_if(plan.job.is_script ? plan.prepared.findings.found : std::vector<Finding>{},
                             std::back_inserter(examined.prepared.findings.found),
                             [](const Finding& finding) { return finding.culprit == Culprit::site; });
    }
    return plan;
}

Findings judge_hardware(Request request, Prepared prepared, const Placement& placement,
                        loader::System* shared) {
    if (!prepared.usable || !prepared.platform || prepared.platform->stack == Stack::cpu ||
        pipeline::is_meant_for_cpu(request, prepared)) {
        return {};
    }
    request.bind = false;
    Context context(std::move(request));
    context.system.stand_for(placement.kind.system, shared);
    // Which of its node's devices the job will get is not known.
    forget_device_choice(prepared.environment);
    prepared.environment.unset(node::ascend_filter);
    slurm::Task task = context.request.task;
    task.step = task.in_job() ? task.step : slurm::Step::srun;
    return pipeline::finish_task(context, prepared, survey_of(task, placement), Json()).findings;
}

// What the node's own stages find, with this host's real interpreter. Null if that cannot be asked.
const Findings* Rehearsal::real_findings(Plan& plan, std::size_t index) {
    const pipeline::Examined& examined = plan.job.commands[index];
    const bool can_ask =
        here_.request.confirm && examined.prepared.interpreter && !examined.prepared.interpreter->failure;
    if (can_ask && !plan.confirmed.contains(index)) {
        Request request = examined.request;
        request.confirm = true;
        Context context(request);
        Prepared prepared = examined.prepared;
        judge_program(context, prepared);
        plan.confirmed[index] = std::move(prepared.findings);
    }
    return can_ask ? &plan.confirmed[index] : nullptr;
}

// The node has the same script and packages, so the real import's word replaces the prediction.
void Rehearsal::confirm_script(Plan& plan, std::size_t index, Findings& predicted) {
    const auto is_of_script = [](const Finding& finding) { return is_in_groups(finding, "script"); };
    if (const Findings* const real = real_findings(plan, index)) {
        std::erase_if(predicted.found, is_of_script);
        std::ranges::copy_if(real->found, std::back_inserter(predicted.found), is_of_script);
    }
}

void Rehearsal::confirm(Plan& plan, std::size_t index, Finding& finding) {
    const Findings* const asked = real_findings(plan, index);
    const std::vector<Finding> real = asked != nullptr ? asked->found : std::vector<Finding>{};
    const auto same =
        std::ranges::find_if(real, [&](const Finding& other) { return has_same_cause(finding, other); });
    if (same == real.end()) {
        return finding.cast_doubt("the nodes' facts predict it, but Python on this host does not show it");
    }
    finding.basis = same->basis;
    std::ranges::copy_if(same->evidence, std::back_inserter(finding.evidence),
                         [](const Evidence& evidence) { return evidence.key == "python_says"; });
}

Findings Rehearsal::judge_command(Plan& plan, std::size_t index, const Placement& placement) {
    pipeline::Examined examined = plan.job.commands[index];
    Prepared& prepared = examined.prepared;
    const Vantage vantage(here_, placement.kind);
    const loader::Host& host = placement.kind.system->host;
    const bool is_python = prepared.program.kind == program::Kind::python;
    const int machine =
        is_python ? here_.system.file(here_.system.real(prepared.program.interpreter)).machine : 0;
    Findings found;
    Strings searched;
    if (machine != 0 && machine != host.machine && vantage.shares(prepared.program.interpreter)) {
        const std::string detail =
            fmt::format("its format is {}, and the nodes are {}", loader::machine_name(machine),
                        loader::machine_name(host.machine));
        prepared.interpreter = {program::StartFailure{program::StartFailure::Type::cannot_execute, detail},
                                prepared.program.interpreter};
        found = packages::check_program({prepared.program, &*prepared.interpreter, prepared.environment},
                                        here_.lua);
    } else {
        if (is_python && !vantage.has_same_architecture()) {
            prepared.interpreter = program::interpreter_from_folders(prepared.program, prepared.environment,
                                                                     loader::machine_name(host.machine));
        }
        if (is_python && (!prepared.interpreter || prepared.interpreter->failure)) {
            return {{}, {{"python", "the job's Python does not start on this host"}}};
        }
        const auto [known, is_new] =
            modelled_.try_emplace({&plan.job.commands[index], placement.kind.system.get()});
        if (is_new) {
            Context context(request_on(examined.request, placement));
            standing_for(placement)(context);
            Prepared judged = prepared;
            judge_program(context, judged);
            judged.findings.add(run_site_checks(context, judged));
            known->second = {std::move(judged.findings), context.system.searched_folders(),
                             judged.leaves_torch_alone};
        }
        prepared.leaves_torch_alone = known->second.leaves_torch_alone;
        found = known->second.findings;
        searched = known->second.searched;
        std::ranges::copy_if(
            judge_hardware(request_on(examined.request, placement), prepared, placement, &here_.system).found,
            std::back_inserter(found.found), [&](const Finding& finding) {
                return is_in_groups(finding, "driver") ||
                       (is_about_request(finding) &&
                        pipeline::counts_for_script(finding, plan.prepared, prepared));
            });
        if (std::ranges::any_of(found.found, needs_import) && vantage.has_same_architecture() &&
            vantage.doubt_about_program(examined, plan.job.reading).empty() &&
            vantage.doubt_about_imports(examined).empty()) {
            confirm_script(plan, index, found);
        }
    }

    Findings kept{{}, found.not_checked};
    for (Finding& finding : found.found) {
        if (finding.culprit != Culprit::job ||
            !is_in_groups(finding, "python script package library torch driver device local") ||
            (!is_worth_saying(finding) && !here_.request.with_advice)) {
            continue;
        }
        std::string doubt = vantage.doubt_about_program(examined, plan.job.reading);
        doubt = doubt.empty() && !(prepared.interpreter && prepared.interpreter->failure)
                    ? doubt_about(finding, examined, vantage, searched)
                    : doubt;
        if (!doubt.empty()) {
            kept.not_checked.push_back({finding.id, doubt});
            continue;
        }
        const bool needs_python =
            !is_settled_by_facts(finding, prepared) && !is_in_groups(finding, "python script");
        if (needs_python &&
            (finding.is_grave() || (is_worth_saying(finding) && is_in_groups(finding, "package")))) {
            vantage.has_same_architecture()
                ? confirm(plan, index, finding)
                : finding.cast_doubt("the job's Python cannot be tried on this host");
        }
        kept.add(std::move(finding));
    }
    return kept;
}

Findings Rehearsal::judge_plan(Plan& plan, const Placement& placement) {
    std::vector<Findings> of_each;
    for (std::size_t index = 0; index < plan.job.commands.size(); ++index) {
        of_each.push_back(judge_command(plan, index, placement));
    }
    Findings findings = pipeline::weigh_commands(plan.job, std::move(of_each));
    if (!job_.unexamined.empty() || (plan.job.commands.empty() && !plan.job.is_script)) {
        findings.not_checked.push_back(
            {"python", job_.unexamined.empty() ? plan.prepared.program.reason : job_.unexamined});
    }
    // A broken node may be mended before the job starts, and the job's own variables are not set yet.
    Prepared job = plan.prepared;
    job.interpreter.reset();
    job.is_cpu_script = pipeline::turns_devices_off(plan.job, job);
    const Findings hardware =
        judge_hardware(request_on(here_.request, placement), job, placement, &here_.system);
    for (const Finding& finding : hardware.found) {
        if (is_about_request(finding)) {
            findings.add(finding);
        } else if (finding.culprit != Culprit::job) {
            findings.not_checked.push_back({finding.id, "by the nodes' facts, " + finding.summary});
        }
    }
    if (plan.prepared.program.interactive || job_.interactive) {
        std::ranges::for_each(findings.found,
                              [](Finding& finding) { finding.cast_doubt("the job is interactive"); });
    }
    return findings;
}

Findings Rehearsal::on(const Placement& placement) {
    const auto own = std::ranges::find_if(plans_, [&](const Plan& plan) {
        return plan.system == placement.kind.system.get() && plan.partition == placement.partition;
    });
    if (own != plans_.end() || plans_.empty()) {
        return judge_plan(own != plans_.end() ? *own : make_plan(placement), placement);
    }
    // The modules chosen for another kind usually do. If they seem not to, this kind may get others.
    Findings findings = judge_plan(plans_.front(), placement);
    const auto may_depend_on_modules = [](const Finding& finding) {
        return is_worth_saying(finding) && !is_in_groups(finding, "device");
    };
    return std::ranges::any_of(findings.found, may_depend_on_modules)
               ? judge_plan(make_plan(placement), placement)
               : findings;
}

}  // namespace torch_env::submission
