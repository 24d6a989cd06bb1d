#include "devices/devices.hpp"

#include "binding/threads.hpp"
#include "devices/confirm.hpp"
#include "devices/hooks.hpp"
#include "job/cpu_step.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::devices {
namespace {

bool trespasses(const TaskSurvey& survey, const node::Inventory& inventory) {
    const slurm::Task& task = survey.task;
    if (!task.in_job() || task.job_has_gpus || inventory.devices.empty() || holds_whole_node(survey) ||
        node::visible_devices(inventory, {}).openable.size() < inventory.devices.size()) {
        return false;
    }
    if (!inventory.vendor().has_slurm_plugin) {
        return survey.grant && survey.grant->positions.empty() && survey.grant->missing.empty();
    }
    const auto configured =
        slurm::configured_gres(slurm::find_slurm_conf(task.client_environment), task.node);
    return configured && slurm::count_of(*configured, "gpu") > 0;
}

// It reads libraries, so of a node's tasks that run one command on the same devices, only one does.
Findings judge_driver_once(const DeviceFacts& facts, const TaskSurvey& survey) {
    if (!survey.share_findings || facts.runtime != nullptr) {
        return judge_driver(facts, survey);
    }
    return survey.share_findings(join(survey.job.request.command, "\n") + devices_of(facts),
                                 [&] { return judge_driver(facts, survey); });
}

Findings judge_devices(const DeviceFacts& facts, const TaskSurvey& survey, const Findings& earlier) {
    Findings findings = check_devices(facts);
    if (!goes_without_device(survey.task, facts.visibility) && survey.accelerators.unusual_platform.empty()) {
        findings.add(judge_driver_once(facts, survey));
        drop_explained(findings, earlier);
    }
    for (Finding& finding : findings.found) {
        const Needs needs = check_of(finding).needs;
        if (survey.job.leaves_torch_alone && finding.is_grave() && finding.culprit == Culprit::job &&
            (needs == Needs::driver || needs == Needs::toolkit)) {
            finding.cast_doubt("the job's code does not import torch");
        }
    }
    return findings;
}

}  // namespace

bool holds_whole_node(const TaskSurvey& survey) {
    // Slurm's CPUs are threads at some sites and cores at others.
    const auto held = static_cast<std::size_t>(survey.task.job_cpus_on_node);
    return !survey.topology || held == survey.topology->cores.size() ||
           held >= survey.topology->cpus().size();
}

void learn_allocation(TaskSurvey& survey, const OncePerNode& once) {
    const TaskHooks* const hooks = node::vendor_of(survey.stack()).hooks;
    if (hooks != nullptr && hooks->find_grant != nullptr && survey.task.in_job()) {
        survey.grant = hooks->find_grant(survey, once);
    }
}

Environment with_granted_devices(const TaskSurvey& survey, Environment environment) {
    if (const auto& grant = survey.grant;
        grant && !grant->positions.empty() && !environment.has(grant->filter)) {
        environment.set(grant->filter, index_list({grant->positions.begin(), grant->positions.end()}));
    }
    return environment;
}

DeviceOutcome settle_task(const TaskSurvey& survey, const Json& plan, const Findings& earlier) {
    const Job& job = survey.job;
    const bool check = job.policy().mode != Mode::off && !is_meant_for_cpu(job);
    DeviceOutcome outcome;
    if (survey.stack() != Stack::cpu) {
        const Environment given = with_granted_devices(survey, survey.environment);
        outcome.changes = survey.environment.changes_to(given);
        const Environment environment = job.program.environment(given);
        const node::Inventory& inventory = survey.accelerators.of(survey.stack());
        const node::Visibility visibility = node::visible_devices(inventory, environment);
        for (const node::Accelerator& device : visibility.visible) {
            outcome.visible_devices.push_back(device.name());
        }
        if (check && !survey.topology) {
            outcome.findings.not_checked.push_back({"device", survey.topology.error().message, false});
        } else if (check) {
            const DeviceFacts facts{survey.accelerators,
                                    inventory,
                                    visibility,
                                    survey.task,
                                    environment,
                                    job.program,
                                    survey.is_script(),
                                    job.request.distributed || environment.has("MASTER_ADDR"),
                                    trespasses(survey, inventory),
                                    survey.grant.value_or(Grant{}),
                                    [&](const std::string& name) { return survey.may_set_variable(name); }};
            outcome.findings = judge_and_confirm(facts, survey, earlier, [&](const DeviceFacts& known) {
                return judge_devices(known, survey, earlier);
            });
        }
    }
    settle_binding(survey, plan, outcome);
    if (const node::CpuSet& cpus = outcome.cpus ? *outcome.cpus : survey.cpus; check && !cpus.empty()) {
        outcome.findings.add(
            binding::check_threads(cpus, survey.task, job.program.environment(survey.environment)));
    }
    return outcome;
}

void add_vendor_fixes(Findings& libraries, const program::Interpreter& interpreter, Lua& lua) {
    for (const node::Vendor* vendor : node::all_vendors()) {
        if (!libraries.found.empty() && vendor->hooks->add_fixes != nullptr) {
            vendor->hooks->add_fixes(libraries, interpreter, lua);
        }
    }
}

}  // namespace torch_env::devices
