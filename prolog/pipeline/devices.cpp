#include "pipeline/devices.hpp"

#include <algorithm>
#include <numeric>

#include "checks/device_common.hpp"
#include "core/files.hpp"
#include "pipeline/device_binding.hpp"
#include "pipeline/drivers.hpp"
#include "slurm/allocation.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::pipeline {
namespace {

constexpr std::chrono::seconds controller_limit{2};

bool can_open_all(const node::Inventory& inventory) {
    return node::visible_devices(inventory, {}).openable.size() == inventory.devices.size();
}

// Whether the job has only a part of a node on which Slurm shares out this GRES.
bool shares_node(const TaskSurvey& survey, std::string_view gres) {
    const slurm::Task& task = survey.task;
    if (!task.in_job() || !survey.topology) {
        return false;
    }
    // Slurm's CPUs are threads at some sites and cores at others.
    const auto held = static_cast<std::size_t>(task.job_cpus_on_node);
    if (held == survey.topology->cores.size() || held >= survey.topology->cpus().size()) {
        return false;
    }
    const auto configured =
        slurm::configured_gres(slurm::find_slurm_conf(task.client_environment), task.node);
    return configured && slurm::count_of(*configured, gres) > 0;
}

// The job's NPUs, counted among those that the task can open, as the runtime counts them.
std::optional<std::vector<int>> allocated_npus(const TaskSurvey& survey) {
    const node::Inventory& npus = survey.accelerators.ascend;
    if (!survey.task.in_job() || npus.devices.empty()) {
        return std::nullopt;
    }
    if (!can_open_all(npus)) {
        std::vector<int> positions(node::visible_devices(npus, {}).openable.size());
        std::iota(positions.begin(), positions.end(), 0);
        return positions;
    }
    if (!survey.task.gpus.empty() && survey.accelerators.present().size() == 1) {
        std::vector<int> declared_as_gpus = survey.task.gpus;
        std::ranges::sort(declared_as_gpus);
        return declared_as_gpus;
    }
    // Only jobs that share a node ask, so a large job does not flood the controller.
    if (shares_node(survey, "npu")) {
        if (auto indexes = slurm::ask_gres_indexes(survey.task, "npu", Deadline::in(controller_limit))) {
            return *indexes;
        }
    }
    return std::nullopt;
}

bool trespasses(const TaskSurvey& survey, const node::Inventory& inventory) {
    if (inventory.devices.empty() || survey.task.job_has_gpus || !can_open_all(inventory)) {
        return false;
    }
    return inventory.stack == Stack::cann ? survey.npus && survey.npus->empty() : shares_node(survey, "gpu");
}

}  // namespace

bool is_script(const program::Program& program, const slurm::Task& task) {
    if (program.kind != program::Kind::unknown) {
        return false;
    }
    return task.step == slurm::Step::batch ||
           contains(Strings{"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish"},
                    file_name(program.name)) ||
           read_file(program.path, 2).value_or("") == "#!";
}

Environment with_npu_filter(const TaskSurvey& survey, Environment environment) {
    if (survey.npus && !survey.npus->empty() && !environment.has(node::ascend_filter)) {
        environment.set(node::ascend_filter, checks::index_list(*survey.npus));
    }
    return environment;
}

TaskSurvey survey_task(const node::Source& source, Result<node::Topology> topology, const slurm::Task& task) {
    TaskSurvey survey{source, task, std::move(topology)};
    survey.accelerators =
        node::find_accelerators(survey.topology ? *survey.topology : node::Topology{}, source);
    survey.cpus = node::current_cpus().value_or(node::CpuSet{});
    survey.npus = allocated_npus(survey);
    return survey;
}

DeviceOutcome settle_task(const TaskSurvey& survey, const Json& postings, const DeviceRequest& request,
                          loader::System& system, Lua& lua) {
    DeviceOutcome outcome;
    const Stack stack = request.platform.value_or(Platform{}).stack;
    if (stack != Stack::cpu) {
        const Environment given =
            stack == Stack::cann ? with_npu_filter(survey, request.environment) : request.environment;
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
            const checks::DeviceFacts facts{survey.accelerators,
                                            inventory,
                                            visibility,
                                            survey.task,
                                            environment,
                                            request.program,
                                            is_script(request.program, survey.task),
                                            request.distributed || environment.has("MASTER_ADDR"),
                                            trespasses(survey, inventory)};
            outcome.findings = checks::check_devices(facts);
            if (!checks::goes_without_device(survey.task, visibility) &&
                survey.accelerators.unusual_platform.empty()) {
                outcome.findings.add(judge_driver(facts, survey.source, request, system, lua));
            }
        }
    }
    settle_binding(survey, postings, request, outcome);
    return outcome;
}

}  // namespace torch_env::pipeline
