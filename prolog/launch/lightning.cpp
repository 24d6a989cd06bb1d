// Lightning starts no processes under Slurm: it takes Slurm's tasks for its ranks, whether or not there are
// any.
#include <algorithm>

#include "launch/launch.hpp"

namespace torch_env::launch {
namespace {

const Check dist_lightning({
    .id = "dist.lightning",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .lifted_by = "SLURM_NTASKS SLURM_NTASKS_PER_NODE SLURM_JOB_NAME",
    .text = R"(
Lightning's `devices` and `num_nodes` do not fit the job's tasks. It raises an error, waits for ranks that never come, or trains on one device.

Where `SLURM_NTASKS` is set, Lightning starts no processes of its own. It then needs `--nodes` equal to `num_nodes`, `--ntasks-per-node` equal to `devices`, and `srun` before `python`; it rejects `--ntasks` alone. Under torchrun, `devices` times `num_nodes` must be the number of workers. A `Trainer` or `Fabric` with `plugins` is not judged.)",
});

struct Trainer {
    Call call;
    std::optional<long> devices;  // on each node
    std::optional<long> nodes;
    bool is_literal = true;
    bool wants_gpus = false;
    bool validates = false;  // from 2.1, a mismatch is an error

    std::string text() const {
        return fmt::format("devices={}, num_nodes={}", devices ? std::to_string(*devices) : "?",
                           nodes ? std::to_string(*nodes) : "?");
    }
};

std::optional<Trainer> trainer_of(const Launch& launch, const Layout& layout) {
    const Code& code = launch.code;
    if (!code.imports("lightning pytorch_lightning lightning_fabric") ||
        code.mentions("Environment cluster_environment")) {
        return std::nullopt;
    }
    std::vector<Call> calls = code.calls("Trainer Fabric");
    std::erase_if(calls,
                  [](const Call& call) { return !contains(call.name, "lightning") || !call.is_expected(); });
    if (calls.empty() || calls.front().argument("plugins") ||
        code.may_set("SLURM_NTASKS SLURM_NTASKS_PER_NODE SLURM_JOB_NAME SLURM_NNODES")) {
        return std::nullopt;
    }
    const Call& call = calls.front();
    const std::string package = replace_all(call.name.substr(0, call.name.find('.')), "_", "-");
    const program::Distribution* const installed = launch.python.distribution(package);
    const Version version = Version::of(installed != nullptr ? installed->version : "");
    const Argument automatic{Argument::Type::text, "auto", true};
    const Argument strategy = call.argument("strategy").value_or(automatic);
    const Argument accelerator = call.argument("accelerator").value_or(automatic);
    const Argument devices = call.argument("devices").value_or(automatic);
    const Argument nodes = call.argument("num_nodes").value_or(Argument{Argument::Type::number, "1", true});
    // The others fork their workers, or have none.
    const bool is_by_script =
        !strategy.is_text() ? code.mentions("DDPStrategy FSDPStrategy DeepSpeedStrategy")
                            : strategy.text != "dp" && !contains(strategy.text, "spawn") &&
                                  !contains(strategy.text, "fork") && !contains(strategy.text, "notebook");
    if (version < Version{{2}} || !is_by_script) {
        return std::nullopt;
    }
    Trainer trainer{call,
                    devices.type == Argument::Type::list ? parse_integer(devices.text) : devices.number(),
                    nodes.number(),
                    call.is_certain() && devices.is_literal && nodes.is_literal && strategy.is_literal &&
                        strategy.is_text() && code.mentions(".fit( .launch( .test( .validate( .predict("),
                    is_one_of(accelerator.text, "gpu cuda"),
                    version >= Version{{2, 1}}};
    if (devices.text == "auto" || trainer.devices == -1) {
        trainer.devices = accelerator.text == "cpu"                          ? 1
                          : trainer.wants_gpus || accelerator.text == "auto" ? layout.gpus
                                                                             : std::nullopt;
        trainer.is_literal = false;
    }
    return trainer;
}

struct Mismatch {
    bool is_fatal = false;
    std::string summary;
};

std::optional<Mismatch> against_slurm(const Trainer& trainer, const Layout& layout, bool may_inherit_name) {
    const auto told = [&layout](const char* name) { return parse_integer(layout.environment.get(name)); };
    const long world = trainer.devices.value_or(0) * trainer.nodes.value_or(0);
    const std::string name = layout.environment.get("SLURM_JOB_NAME");
    // Unless it is inherited, a job that is given no name has its script's.
    if (!is_known(name) && may_inherit_name) {
        return std::nullopt;
    }
    if (!layout.environment.has("SLURM_NTASKS") || is_one_of(name, "bash interactive")) {
        if (trainer.nodes > 1 && !layout.in_step && !layout.has_company &&
            trainer.nodes <= layout.job_nodes) {
            return {{true, "Lightning waits for other nodes, and without srun it runs on the first only"}};
        }
        return std::nullopt;
    }
    const std::optional<long> tasks = told("SLURM_NTASKS");
    const std::optional<long> on_each = told("SLURM_NTASKS_PER_NODE");
    if (tasks > 1 && !layout.environment.has("SLURM_NTASKS_PER_NODE")) {
        return {{true, fmt::format("Lightning rejects a job of {} tasks that has no --ntasks-per-node",
                                   tasks.value_or(0))}};
    }
    const bool is_parallel = trainer.devices > 1 || trainer.nodes > 1;
    if (is_parallel && on_each && trainer.devices && on_each != trainer.devices) {
        return {
            {trainer.validates, fmt::format("Lightning is given devices={}, and the job --ntasks-per-node={}",
                                            *trainer.devices, *on_each)}};
    }
    if (const auto nodes = told("SLURM_NNODES");
        is_parallel && nodes && trainer.nodes && nodes != trainer.nodes) {
        return {{trainer.validates, fmt::format("Lightning is given num_nodes={}, and the job has {}",
                                                *trainer.nodes, counted(*nodes, "node"))}};
    }
    if (is_parallel && tasks > 1 && !layout.in_step && !layout.has_company) {
        return {
            {true, fmt::format("Lightning waits for the job's {} tasks, and without srun only one is started",
                               tasks.value_or(0))}};
    }
    if (world > 1 && tasks == 1) {
        return {{false,
                 fmt::format("Lightning starts no processes under Slurm, so the job's one task uses 1 of {}",
                             counted(world, "device"))}};
    }
    if (world == 1 && layout.is_direct && layout.tasks > 1 && !trainer.call.argument("strategy")) {
        return {
            {false, fmt::format("Lightning is given one device, so the {} tasks train apart from each other",
                                layout.tasks.value_or(0))}};
    }
    return std::nullopt;
}

Findings against_launcher(const Trainer& trainer, const Meeting& meeting) {
    const long workers = meeting.workers.value_or(0) * meeting.least.value_or(0);
    const long world = trainer.devices.value_or(0) * trainer.nodes.value_or(0);
    if (meeting.who != "torchrun" || meeting.least != meeting.most || workers < 1 || world < 2 ||
        workers == world) {
        return {};
    }
    return {
        {{dist_lightning,
          proof_if(trainer.is_literal && trainer.validates),
          fmt::format("torchrun starts {}, and Lightning expects {}", counted(workers, "worker"), world),
          {trainer.call.evidence(), {"given", trainer.text()}},
          {{fmt::format("devices={}, num_nodes={}", meeting.workers.value_or(0), meeting.least.value_or(0)),
            false, "in the code"}}}}};
}

Findings find_lightning_mismatch(const Launch& launch) {
    const std::optional<Trainer> trainer = launch.layout ? trainer_of(launch, *launch.layout) : std::nullopt;
    if (!launch.layout || !trainer) {
        return {};
    }
    const Layout& layout = *launch.layout;
    if (launch.job.program.launcher) {
        return launch.meeting ? against_launcher(*trainer, *launch.meeting) : Findings{};
    }
    const std::vector<Evidence> evidence{
        trainer->call.evidence(), {"given", trainer->text()}, {"started", layout.text()}};
    const long devices = trainer->devices.value_or(layout.gpus.value_or(1));
    if (trainer->wants_gpus && layout.gpus > 0 && devices > layout.gpus) {
        // Before the queue, a partition of whole nodes may yet give more.
        return {{{dist_devices,
                  proof_if(trainer->is_literal && runs_here(launch.job) && !launch.job.line.step),
                  fmt::format("Lightning is given devices={}, and a task sees {}", devices,
                              counted(layout.gpus.value_or(0), "GPU")),
                  evidence,
                  {{fmt::format("--gres=gpu:{}", devices), false,
                    "and no --gpus-per-task: each task must see them all"}}}}};
    }
    const std::optional<Mismatch> mismatch =
        launch.environment.has("TORCHELASTIC_RUN_ID")
            ? std::nullopt
            : against_slurm(
                  *trainer, layout,
                  is_one_of(launch.job.request.environment.get("SLURM_JOB_NAME"), "bash interactive"));
    if (!mismatch) {
        return {};
    }
    const long nodes = trainer->nodes.value_or(layout.job_nodes.value_or(1));
    Finding finding{dist_lightning, proof_if(mismatch->is_fatal && trainer->is_literal), mismatch->summary,
                    evidence};
    finding.fixes = {{fmt::format("--nodes={} --ntasks-per-node={}", nodes, devices), false,
                      layout.in_step ? "as the job's options, with no --ntasks"
                                     : "as the job's options, with no --ntasks; and put srun before python"}};
    if (layout.nodes && layout.tasks > 1 && layout.value_of("SLURM_NTASKS_PER_NODE")) {
        finding.fixes.push_back({fmt::format("devices={}, num_nodes={}",
                                             layout.environment.get("SLURM_NTASKS_PER_NODE"), *layout.nodes),
                                 false, "in the code"});
    }
    return {{finding}};
}

const Inspection<Launch> of_lightning(dist_lightning, find_lightning_mismatch);

}  // namespace
}  // namespace torch_env::launch
