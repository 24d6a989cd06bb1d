#include <nlohmann/json.hpp>

#include "devices/devices.hpp"
#include "install/build.hpp"
#include "install/wheelhouse.hpp"
#include "job/cpu_step.hpp"
#include "job/unsure.hpp"
#include "launch/torch_dist.hpp"
#include "pipeline/flow.hpp"
#include "report/findings_json.hpp"

namespace torch_env::pipeline {
namespace {

const Result<node::Topology>& topology_of(const Job& job, Board& peers) {
    std::optional<Result<node::Topology>>& topology = job.machine->topology;
    if (!topology && job.request.task.local_tasks == 1) {
        topology = node::load_topology(job.machine->source);
    } else if (!topology) {
        const Json shared = peers.once("topology", job.request.deadline, [&job] {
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
        const node::Source& source = job.machine->source;
        const Result<node::Topology>& topology = topology_of(job, peers);
        devices::TaskSurvey survey{job, source, topology,
                                   node::find_accelerators(topology.value_or(node::Topology{}), source),
                                   node::current_cpus().value_or(node::CpuSet{})};
        survey.share_answer = [&job, &peers](const std::string& question, const std::function<Json()>& ask) {
            return peers.once(question, job.request.deadline, [&] {
                peers.announce_delay(devices::runtime_limit);
                return ask();
            });
        };
        if (job.request.task.local_tasks > 1) {
            survey.share_findings = [&job, &peers](const std::string& question, const auto& find) {
                return report::findings_from(peers.once("findings " + question, job.request.deadline,
                                                        [&] { return report::findings_notice(find()); }));
            };
        }
        return survey;
    }
    // A source with no files: nothing may be looked up on this host.
    devices::TaskSurvey survey{
        job, {.topology_file = "the node's facts"}, node::Topology{}, kind->accelerators};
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

devices::DeviceOutcome settle(const devices::TaskSurvey& survey, const Json& plan, const Findings& earlier) {
    const Job& job = survey.job;
    devices::DeviceOutcome outcome = devices::settle_task(survey, plan, earlier);
    withdraw_if_unsure(job, outcome.findings);
    install::point_to_wheelhouse(job, outcome.findings);
    return outcome;
}

}  // namespace

Findings evaluate_hardware(const Job& job, const Findings& earlier) {
    const Stack stack = job.stack();
    const bool is_unknown = job.machine->kind != nullptr && job.machine->kind->presumed_shared;
    if (!job.usable || stack == Stack::cpu || is_meant_for_cpu(job) || is_unknown) {
        return {};
    }
    Board nobody;
    devices::TaskSurvey survey = survey_of(job, nobody);
    survey.bind = false;
    if (job.machine->kind != nullptr) {
        // Which of its node's devices the job will get is not known.
        forget_device_choice(survey.environment, stack);
    }
    return settle(survey, Json(), earlier).findings;
}

Placed place(const Job& job, const Findings& earlier, Board& peers) {
    if (!job.usable || !job.request.profile || install::only_installs(job)) {
        return {job.environment};
    }
    const slurm::Task& task = job.request.task;
    const Deadline& deadline = job.request.deadline;
    devices::TaskSurvey survey = survey_of(job, peers);
    devices::learn_allocation(
        survey, [&](const std::function<Json()>& find) { return peers.once("npus", deadline, find); });
    const auto plan_of = [&survey](const Json& postings) { return devices::plan_tasks(survey, postings); };
    const Json plan =
        task.local_tasks == 1
            ? Json()
            : peers.pool("task",
                         devices::task_posting(survey, job.program.environment(job.request.environment)),
                         task.local_rank, task.local_tasks, deadline, plan_of);
    const devices::DeviceOutcome settled = settle(survey, plan, earlier);

    Placed placed{job.environment, settled.findings, settled.cpus, settled.visible_devices,
                  settled.device_index};
    placed.environment.apply(settled.changes);
    placed.findings.add(launch::set_up_distributed(job, std::ssize(settled.visible_devices),
                                                   settled.device_index, placed.environment));
    if (placed.environment != job.environment) {
        profile::Record record = profile::Record::read(job.environment);
        record.add_edits(job.environment, placed.environment);
        record.write(placed.environment);
    }
    return placed;
}

}  // namespace torch_env::pipeline
