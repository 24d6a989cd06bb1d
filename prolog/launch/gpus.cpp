// The GPUs that a script counts on, against those that its job has. A task's own are judged in devices/.
#include <algorithm>

#include "core/files.hpp"
#include "launch/launch.hpp"
#include "node/vendor.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::launch {

const Check dist_devices({
    .id = "dist.devices",
    .needs = Needs::command,
    .packages = Packages::none,
    .text = R"(
A launcher starts more workers on a node, or Lightning is given more `devices`, than there are GPUs in sight. A worker stops with "invalid device ordinal", or NCCL with "Duplicate GPU detected".

Ask for a GPU for each worker, or start fewer. Workers that share a device on purpose can skip this check.)",
});

namespace {

const Check dist_fixed_devices({
    .id = "dist.fixed-devices",
    .needs = Needs::command,
    .packages = Packages::none,
    .text = R"(
The job script or the code sets `CUDA_VISIBLE_DEVICES` to numbers that the job's GPUs do not have. Where Slurm confines a job to its devices, they are numbered from 0 and the program finds none, or too few. Elsewhere it takes another job's.

Remove the line: Slurm sets the variable.)",
});

const Check dist_step_gpus({
    .id = "dist.step-gpus",
    .needs = Needs::command,
    .text = R"(
The job takes whole nodes with `--exclusive`, and names no GPUs. Its batch script then has the node's GPUs, but Slurm gives a step only those that the job or `srun` has asked for. Where Slurm confines a step to its devices, the program finds none.

Add `--gres=gpu:N` to the job, with the number that a node has.)",
});

constexpr const char* visible_variable = "CUDA_VISIBLE_DEVICES";

struct Choice {
    std::vector<long> numbers;
    std::vector<Evidence> evidence;
};

// srun sets the variable anew, so only the code can change it for its own command.
std::optional<Choice> devices_chosen(const Launch& launch, const Layout& layout) {
    Choice choice;
    std::string list =
        launch.job.line.words.empty() || layout.in_step ? "" : launch.variable(visible_variable);
    if (launch.code.mentions(visible_variable)) {
        for (const Call& setting : launch.code.settings(visible_variable)) {
            const Argument value = setting.value("0");
            list = setting.is_expected() && value.is_text() ? value.text : "";
            choice.evidence = {setting.evidence()};
        }
    }
    for (const std::string& entry : split(list, ',')) {
        const std::optional<long> number = parse_integer(trim(entry));
        if (!number || *number < 0) {
            return std::nullopt;
        }
        choice.numbers.push_back(*number);
    }
    choice.evidence.push_back({"variable", fmt::format("{}={}", visible_variable, list)});
    return choice.numbers.empty() ? std::nullopt : std::optional(choice);
}

Findings find_missing_gpus(const Launch& launch) {
    const Job& job = launch.job;
    if (!launch.layout || launch.layout->gpus.value_or(0) < 1 || job.own_stack() == Stack::cpu) {
        return {};
    }
    const long gpus = launch.layout->gpus.value_or(0);
    const std::optional<Choice> choice = devices_chosen(launch, *launch.layout);
    const auto is_foreign = [&](long number) {
        return number >= gpus && std::ranges::count(job.request.task.gpus, number) == 0;
    };
    // `0,1,2,3` on two GPUs gives both of them.
    const long workers = launch.meeting ? launch.meeting->workers.value_or(0) : 0;
    const long in_sight =
        choice ? std::ranges::find_if(choice->numbers, is_foreign) - choice->numbers.begin() : gpus;
    const Fix remove_line{fmt::format("# {}=...", visible_variable), false, "remove the line: Slurm sets it"};
    if (choice && in_sight < std::min(gpus, std::ssize(choice->numbers))) {
        return {{{dist_fixed_devices,
                  Basis::suspicion,
                  fmt::format("{} names GPU {}, and the job has {}", visible_variable,
                              choice->numbers[static_cast<std::size_t>(in_sight)], counted(gpus, "GPU")),
                  choice->evidence,
                  {remove_line}}}};
    }
    const bool is_left_to_task = job.line.words.empty() && !job.is_before_queue();
    if (!launch.meeting || workers <= in_sight || (is_left_to_task && !choice) ||
        (launch.code.mentions("gloo") && !launch.code.mentions("nccl"))) {
        return {};
    }
    return {{{dist_devices,
              Basis::suspicion,
              fmt::format("{} starts {} on a node, and they see {}", launch.meeting->who,
                          counted(workers, "worker"), counted(in_sight, "GPU")),
              choice && in_sight < gpus ? choice->evidence : std::vector<Evidence>{},
              {workers <= gpus ? remove_line
                               : Fix{fmt::format("--gres=gpu:{}", workers), false,
                                     "or start " + counted(gpus, "worker")}}}}};
}

bool confines_devices(const Job& job) {
    if (job.machine->kind != nullptr) {
        return job.machine->kind->confines_devices;
    }
    const std::string folder = parent_path(slurm::find_slurm_conf(job.request.environment));
    return to_lower(slurm::configured_value(folder + "/cgroup.conf", "constraindevices=").value_or("")) ==
           "yes";
}

// Once the step has started, devices/ sees what it really has.
Findings find_step_without_gpus(const Launch& launch) {
    const Job& job = launch.job;
    const auto names_none = [](const slurm::Options& options) {
        return slurm::accelerators_asked(options) == slurm::Asked::nothing;
    };
    const Stack stack = job.own_stack();
    if (!launch.layout || !launch.layout->in_step || !job.request.task.asked.contains("exclusive") ||
        !names_none(job.request.task.asked) || (job.line.step && !names_none(job.line.step->options)) ||
        launch.environment.has("SLURM_GRES") || launch.environment.has("SLURM_GPUS_PER_NODE") ||
        stack == Stack::cpu || !node::vendor_of(stack).has_slurm_plugin || job.line.without_devices ||
        (!job.program.launcher && !launch.code.mentions("cuda nccl gpu")) || !confines_devices(job)) {
        return {};
    }
    return {{{dist_step_gpus,
              Basis::suspicion,
              "--exclusive gives the job its nodes' GPUs, but gives none to its step",
              {{"started", launch.layout->text()}},
              {{"--gres=gpu:1", false, "as an option of the job, with the number that a node has"}}}}};
}

const Inspection<Launch> of_step_without_gpus(dist_step_gpus, find_step_without_gpus);
const Inspection<Launch> of_missing_gpus(dist_devices, find_missing_gpus);

}  // namespace
}  // namespace torch_env::launch
