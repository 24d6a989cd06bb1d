#include <nlohmann/json.hpp>

#include "devices/devices.hpp"
#include "devices/distributed.hpp"
#include "install/build.hpp"
#include "install/wheelhouse.hpp"
#include "job/cpu_step.hpp"
#include "pipeline/flow.hpp"
#include "torch/installation.hpp"

namespace torch_env::pipeline {
namespace {

const Result<node::Topology>& topology_of(const Job& job, Board& peers) {
    std::optional<Result<node::Topology>>& topology = job.machine->topology;
    if (!topology && job.request.task.local_tasks == 1) {
        topology = node::load_topology(job.machine->source);
    } else if (!topology) {
        const Json shared = peers.once("topology", topology_turn, job.request.deadline, [&job] {
            const Result<node::Topology> loaded = node::load_topology(job.machine->source);
            return loaded ? node::topology_to_json(*loaded) : Json(loaded.error().message);
        });
        topology = shared.is_string() ? failure(ErrorKind::other, shared.get<std::string>())
                                      : node::topology_from_json(shared);
    }
    return *topology;
}

devices::TaskSurvey survey_of(const Job& job, Board& peers) {
    const facts::Kind* const kind = job.machine->kind;
    if (kind == nullptr) {
        return devices::survey_task(job.machine->source, topology_of(job, peers), job.request.task);
    }
    // A source with no files: nothing may be looked up on this host.
    devices::TaskSurvey survey{
        {.topology_file = "the node's facts"}, job.request.task, node::Topology{}, kind->accelerators};
    survey.task.step = survey.task.in_job() ? survey.task.step : slurm::Step::srun;
    if (!survey.task.job_has_gpus && kind->confines_devices) {
        for (node::Inventory& inventory : survey.accelerators.inventories) {
            for (node::Accelerator& device : inventory.devices) {
                device.file.access = node::Access::confined;
            }
        }
    }
    return survey;
}

devices::DeviceRequest device_request(const Job& job, const Findings& earlier) {
    devices::DeviceRequest request{.environment = job.environment,
                                   .platform = job.platform,
                                   .program = job.program,
                                   .command = job.request.command,
                                   .has_toolkit = job.has_toolkit,
                                   .earlier = earlier,
                                   .interpreter = job.own_interpreter(),
                                   .torch = torch::build_of(job.own_interpreter()),
                                   .distributed = job.request.distributed,
                                   .bind = job.request.bind,
                                   .check = job.policy().mode != Mode::off && !is_meant_for_cpu(job),
                                   .skips = job.request.skips};
    request.deadline = job.request.deadline.capped(request.deadline.left());
    return request;
}

devices::DeviceOutcome settle(const Job& job, const devices::DeviceRequest& request,
                              const devices::TaskSurvey& survey, const Json& postings) {
    devices::DeviceOutcome outcome = devices::settle_task(survey, postings, request, job.system(), job.lua());
    for (Finding& finding : outcome.findings.found) {
        const Needs needs = check_of(finding).needs;
        if (job.leaves_torch_alone && finding.is_grave() && finding.culprit == Culprit::job &&
            (needs == Needs::driver || needs == Needs::toolkit)) {
            finding.cast_doubt("the job's code does not import torch");
        }
    }
    install::point_to_wheelhouse(job, outcome.findings);
    return outcome;
}

}  // namespace

Findings evaluate_hardware(const Job& job, const Findings& earlier) {
    const Stack stack = job.platform.value_or(Platform{}).stack;
    if (!job.usable || stack == Stack::cpu || is_meant_for_cpu(job)) {
        return {};
    }
    devices::DeviceRequest request = device_request(job, earlier);
    request.bind = false;
    if (job.machine->kind != nullptr) {
        // Which of its node's devices the job will get is not known.
        forget_device_choice(request.environment, stack);
    }
    Board nobody;
    return settle(job, request, survey_of(job, nobody), Json()).findings;
}

Placed place(const Job& job, const Findings& earlier, Board& peers) {
    if (!job.usable || !job.request.profile || install::only_installs(job)) {
        return {job.environment};
    }
    const slurm::Task& task = job.request.task;
    const Deadline& deadline = job.request.deadline;
    devices::TaskSurvey survey = survey_of(job, peers);
    devices::learn_allocation(survey, job.platform, [&](const std::function<Json()>& find) {
        return peers.once("npus", allocation_turn, deadline, find);
    });
    const Json own = devices::task_posting(survey, job.request.environment);
    const Json postings = peers.exchange("task", own, task.local_rank, task.local_tasks, deadline);
    const bool are_all_there = std::none_of(postings.begin(), postings.end(), std::mem_fn(&Json::is_null));
    const devices::DeviceOutcome settled =
        settle(job, device_request(job, earlier), survey, are_all_there ? postings : Json());

    Placed placed{job.environment, settled.findings, settled.cpus};
    placed.environment.apply(settled.changes);
    placed.findings.add(devices::set_up_distributed(job, settled, placed.environment));
    if (placed.environment != job.environment) {
        profile::Record record = profile::Record::read(job.environment);
        record.add_edits(job.environment, placed.environment);
        record.write(placed.environment);
    }
    return placed;
}

}  // namespace torch_env::pipeline
