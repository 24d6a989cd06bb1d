#include "devices/devices.hpp"

#include "devices/device_binding.hpp"
#include "devices/device_common.hpp"
#include "devices/driver_facts.hpp"
#include "devices/hooks.hpp"
#include "devices/program_text.hpp"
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

}  // namespace

bool holds_whole_node(const TaskSurvey& survey) {
    // Slurm's CPUs are threads at some sites and cores at others.
    const auto held = static_cast<std::size_t>(survey.task.job_cpus_on_node);
    return !survey.topology || held == survey.topology->cores.size() ||
           held >= survey.topology->cpus().size();
}

TaskSurvey survey_task(const node::Source& source, Result<node::Topology> topology, const slurm::Task& task) {
    TaskSurvey survey{source, task, std::move(topology)};
    survey.accelerators =
        node::find_accelerators(survey.topology ? *survey.topology : node::Topology{}, source);
    survey.cpus = node::current_cpus().value_or(node::CpuSet{});
    return survey;
}

void learn_allocation(TaskSurvey& survey, const std::optional<Platform>& platform, const OncePerNode& once) {
    const TaskHooks* const hooks = node::vendor_of(platform.value_or(Platform{}).stack).hooks;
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

DeviceOutcome settle_task(const TaskSurvey& survey, const Json& postings, const DeviceRequest& request,
                          loader::System& system, Lua& lua) {
    DeviceOutcome outcome;
    const Stack stack = request.platform.value_or(Platform{}).stack;
    if (stack != Stack::cpu) {
        const Environment given = with_granted_devices(survey, request.environment);
        outcome.changes = request.environment.changes_to(given);
        const Environment environment = request.program.environment(given);
        const node::Inventory& inventory = survey.accelerators.of(stack);
        const node::Visibility visibility = node::visible_devices(inventory, environment);
        if (!visibility.visible.empty()) {
            outcome.visible_devices = static_cast<int>(visibility.visible.size());
        }
        if (request.check && !survey.topology) {
            outcome.findings.not_checked.push_back({"device", survey.topology.error().message, false});
        } else if (request.check) {
            const DeviceFacts facts{
                survey.accelerators,
                inventory,
                visibility,
                survey.task,
                environment,
                request.program,
                is_script(request, survey.task),
                request.distributed || environment.has("MASTER_ADDR"),
                trespasses(survey, inventory),
                survey.grant.value_or(Grant{}),
                [&](const std::string& name) { return may_set_variable(request, survey.task, name); }};
            outcome.findings = check_devices(facts);
            if (!goes_without_device(survey.task, visibility) &&
                survey.accelerators.unusual_platform.empty()) {
                outcome.findings.add(judge_driver(facts, survey.source, request, system, lua));
                drop_explained(outcome.findings, request.earlier);
            }
        }
    }
    settle_binding(survey, postings, request, outcome);
    return outcome;
}

void add_vendor_fixes(Findings& libraries, const std::optional<program::Interpreter>& interpreter, Lua& lua) {
    for (const node::Vendor* vendor : node::all_vendors()) {
        if (interpreter && !libraries.found.empty() && vendor->hooks->add_fixes != nullptr) {
            vendor->hooks->add_fixes(libraries, *interpreter, lua);
        }
    }
}

}  // namespace torch_env::devices
