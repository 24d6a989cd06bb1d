// Jobs that run, and leave idle or use twice what they hold.
#include "job/cpu_step.hpp"
#include "launch/launch.hpp"
#include "torch/installation.hpp"

namespace torch_env::launch {
namespace {

const Check waste_copies({
    .id = "waste.copies",
    .needs = Needs::command,
    .text = R"(
`srun` starts several copies of a training script that never asks for its rank. Each does the same work, and all write the same files.

For more CPUs, ask for one task with `--cpus-per-task`. To train on several devices, the script needs `torch.distributed` or a package that uses it.)",
});

const Check waste_nodes({
    .id = "waste.nodes",
    .needs = Needs::command,
    .text = R"(
The job has several nodes, and its script starts nothing on any but the first.

Ask for one node, or start a distributed program with `srun`.)",
});

const Check waste_gpus({
    .id = "waste.gpus",
    .needs = Needs::torch_build,
    .text = R"(
The job holds GPUs that it will not use: its PyTorch is a CPU-only build, or it has the `cpu` profile and its code never names a GPU.

Install a PyTorch for the GPU, or ask for none. A program that imports another user of GPUs, such as JAX or CuPy, is not warned.)",
});

const Check waste_workers({
    .id = "waste.workers",
    .needs = Needs::task,
    .text = R"(
A `DataLoader` has at least four workers for each CPU of its task, so they mostly wait for each other, and the GPU for them. Slurm gives a task one CPU unless it is asked for more.

Ask for `--cpus-per-task`, or lower `num_workers`.)",
});

constexpr long workers_per_cpu = 4;

// By any of these, copies can tell each other apart, or a process can reach other nodes.
constexpr std::string_view signs_of_ranks =
    "distributed RANK rank SLURM slurm srun ssh mpi MPI subprocess os.system socket getpid uuid hostname "
    "lock Lock";

bool works_alone(const Launch& launch) {
    return !launch.job.program.launcher && launch.code.imports("torch") && launch.code.is_self_contained() &&
           !launch.code.mentions(signs_of_ranks);
}

Findings find_copies(const Launch& launch) {
    if (!launch.layout || !launch.layout->is_direct || !(launch.layout->tasks > 1) ||
        launch.environment.has("RANK") || !launch.code.mentions("torch.save( .backward(") ||
        !works_alone(launch)) {
        return {};
    }
    return {{{waste_copies,
              Basis::suspicion,
              fmt::format("srun starts {} copies of a script that is not distributed",
                          launch.layout->tasks.value_or(0)),
              {{"started", launch.layout->text()}},
              {{"--nodes=1 --ntasks=1", false, "and --cpus-per-task for more CPUs"}}}}};
}

Findings find_idle_nodes(const Launch& launch) {
    if (!launch.layout || launch.layout->in_step || !launch.layout->is_whole_job ||
        launch.layout->has_company || !(launch.layout->job_nodes > 1)) {
        return {};
    }
    const bool has_lone_launcher =
        launch.meeting && launch.meeting->is_of_launchers && launch.meeting->most == 1;
    if (!has_lone_launcher &&
        (launch.job.program.target.type == program::Target::Type::code || !works_alone(launch))) {
        return {};
    }
    Finding finding{waste_nodes,
                    Basis::suspicion,
                    fmt::format("the job has {} nodes, and its script uses only the first",
                                launch.layout->job_nodes.value_or(0)),
                    {{"started", launch.layout->text()}}};
    if (has_lone_launcher) {
        finding.fixes = corrected_lines(launch, *launch.layout, *launch.meeting);
    }
    finding.fixes.push_back({"--nodes=1"});
    return {{finding}};
}

Findings find_idle_gpus(const Launch& launch) {
    const Job& job = launch.job;
    const slurm::Task& task = job.request.task;
    const bool holds_gpus = job.is_before_queue()
                                ? slurm::accelerators_asked(task.asked) == slurm::Asked::some
                                : task.was_given_gpus();
    if (!holds_gpus || !launch.layout || !launch.layout->is_whole_job || !job.platform ||
        job.platform->stack != Stack::cpu || is_meant_for_cpu(job) || job.line.without_devices ||
        !launch.code.imports("torch lightning pytorch_lightning transformers") ||
        launch.code.imports(
            "jax flax tensorflow keras cupy numba pycuda onnxruntime cudf cuml paddle mxnet warp "
            "taichi xgboost lightgbm faiss llama_cpp ctranslate2 faster_whisper openmm")) {
        return {};
    }
    const std::optional<torch::Build> build = torch::build_of(&launch.python);
    if (!build || build->xpu) {
        return {};
    }
    const bool is_cpu_build = job.own_stack() == Stack::cpu;
    // A step inherits its job's GPUs, and one that names `cpu` for itself has said that it does not want
    // them.
    const bool is_cpu_step = !job.request.is_auto() && task.step == slurm::Step::srun &&
                             launch.environment.has("SLURM_JOB_GPUS") && job.earlier.profile != "cpu";
    if (is_cpu_step || (!is_cpu_build && (launch.code.mentions("cuda gpu device") || !works_alone(launch)))) {
        return {};
    }
    Finding finding{
        waste_gpus,
        Basis::suspicion,
        is_cpu_build ? fmt::format("the job holds a GPU, and PyTorch {} is a CPU-only build", build->version)
                     : "the job holds a GPU, and has the cpu profile and code that names none",
        {{"torch", build->folder}},
        {{"--gres=none", false, "in place of the job's GPU option, if it is meant to run on CPUs"}}};
    if (is_cpu_build) {
        finding.fixes.insert(
            finding.fixes.begin(),
            {"torch-env list", false,
             "then name a GPU profile: its report has the command that installs the right build"});
    }
    return {{finding}};
}

Findings find_crowded_workers(const Launch& launch) {
    const long cpus = launch.layout ? launch.layout->cpus.value_or(0) : 0;
    if (cpus < 1 || !launch.code.has_number_near("workers", cpus * workers_per_cpu)) {
        return {};
    }
    for (const auto& [call, workers] : loaders_with_workers(launch.code)) {
        if (const long count = workers.number().value_or(0); count >= cpus * workers_per_cpu) {
            return {
                {{waste_workers,
                  Basis::suspicion,
                  fmt::format("a DataLoader has {} workers, and its task {}", count, counted(cpus, "CPU")),
                  {call.evidence()},
                  {{fmt::format("--cpus-per-task={}", count), false,
                    fmt::format("or set num_workers={}", cpus)}}}}};
        }
    }
    return {};
}

const Inspection<Launch> of_copies(waste_copies, find_copies);
const Inspection<Launch> of_idle_nodes(waste_nodes, find_idle_nodes);
const Inspection<Launch> of_idle_gpus(waste_gpus, find_idle_gpus);
const Inspection<Launch> of_crowded_workers(waste_workers, find_crowded_workers);

}  // namespace
}  // namespace torch_env::launch
