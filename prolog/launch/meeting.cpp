// Whether as many processes are started as the program waits for, each with a rank of its own.
#include "launch/launch.hpp"

namespace torch_env::launch {

const Check dist_too_few({
    .id = "dist.too-few",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .lifted_by = "WORLD_SIZE PET_NNODES",
    .text = R"(
The program waits for more nodes or ranks than are started, and so hangs until its timeout or the job's time limit.

A batch script runs on the job's first node only, so `torchrun --nnodes=2` needs `srun` before it. `WORLD_SIZE` counts processes, and must equal the step's tasks unless a launcher starts more. It is only a warning where the others could come from another job. A script that starts several launchers side by side is not judged.)",
});

const Check dist_too_many({
    .id = "dist.too-many",
    .needs = Needs::command,
    .packages = Packages::none,
    .lifted_by = "WORLD_SIZE PET_NNODES",
    .text = R"(
`srun` starts more copies of a launcher than the launcher expects nodes, or more ranks than `WORLD_SIZE`. The copies train apart from each other and overwrite each other's files, or fail with "Address already in use".

A launcher starts the workers itself. Start one on each node, and tell it how many nodes there are.)",
});

const Check dist_same_rank({
    .id = "dist.same-rank",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .lifted_by = "RANK PET_NODE_RANK PET_RDZV_BACKEND",
    .text = R"(
Every task claims the same rank, so all wait for ranks that never come.

In `srun torchrun --node_rank=$SLURM_NODEID` the batch script's shell fills in the value, which there is always 0. So does `export RANK=$SLURM_PROCID` before `srun`. torchrun's `--rdzv_endpoint` gives out ranks only together with `--rdzv_backend=c10d`, and the `machine_rank` in a shared configuration file of accelerate is the same on every node.)",
});

namespace {

Finding about(const Launch& launch, const Layout& layout, const Meeting& meeting, Finding finding) {
    finding.evidence = meeting.evidence;
    finding.evidence.push_back({"started", layout.text()});
    finding.fixes = corrected_lines(launch, layout, meeting);
    return finding;
}

Findings find_miscount(const Launch& launch) {
    if (!launch.layout || !launch.meeting) {
        return {};
    }
    const Layout& layout = *launch.layout;
    const Meeting& meeting = *launch.meeting;
    const char* const noun = meeting.is_of_launchers ? "node" : "rank";
    const long least = meeting.least.value_or(0);
    if (layout.tasks && least > *layout.tasks && !layout.has_company) {
        const bool is_within_job = least <= layout.job_nodes || !meeting.may_be_joined;
        Finding finding =
            about(launch, layout, meeting,
                  {dist_too_few, proof_if(meeting.is_certain && is_within_job),
                   fmt::format("{} waits for {} ({}), and only {} started", meeting.who, counted(least, noun),
                               meeting.size_setting,
                               *layout.tasks == 1 ? "1 is" : fmt::format("{} are", *layout.tasks))});
        if (meeting.is_of_launchers && layout.job_nodes && least > *layout.job_nodes) {
            finding.evidence.push_back({"job_has", counted(*layout.job_nodes, "node")});
        }
        return {{finding}};
    }
    if (!layout.is_uniform() || !layout.has_several_tasks()) {
        return {};
    }
    if (least > 1 && !meeting.same_rank.empty()) {
        return {{about(launch, layout, meeting,
                       {dist_same_rank, proof_if(meeting.is_certain),
                        fmt::format("every task's {} takes the same rank, and waits for the others: {}",
                                    meeting.who, meeting.same_rank)})}};
    }
    // Copies that know their task may be a sweep.
    const bool may_be_sweep =
        meeting.most == 1 &&
        (!layout.is_direct || launch.code.mentions("SLURM_PROCID SLURM_NODEID SLURM_LOCALID"));
    if (meeting.most > 0 && layout.tasks > meeting.most && !may_be_sweep) {
        return {{about(launch, layout, meeting,
                       {dist_too_many, Basis::suspicion,
                        fmt::format("srun starts {} {} times, and it expects {} ({})", meeting.who,
                                    layout.tasks.value_or(0), counted(meeting.most.value_or(0), noun),
                                    meeting.size_setting)})}};
    }
    return {};
}

const Inspection<Launch> of_miscount(dist_too_few, find_miscount);

}  // namespace
}  // namespace torch_env::launch
