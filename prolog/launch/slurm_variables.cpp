// Slurm sets some of its variables only for a job that has the option.
#include <array>

#include "launch/launch.hpp"

namespace torch_env::launch {
namespace {

const Check setting_slurm_variable({
    .id = "setting.slurm-variable",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .lifted_by = "SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_CPUS_PER_TASK SLURM_GPUS_PER_NODE",
    .text = R"(
The code reads one of Slurm's variables with `os.environ[...]`, and the job does not have it, so Python stops with a KeyError. Slurm sets `SLURM_NTASKS`, `SLURM_CPUS_PER_TASK` and their like only if the job has the matching option, and `SLURM_STEP_*` only under `srun`.

Add the option, or give the code a default with `os.environ.get`.)",
});

struct Source {
    const char* variable;
    const char* option;
    bool is_foreseen = false;  // before the job starts
};

constexpr std::array sources{
    Source{"SLURM_NTASKS", "--ntasks=1", true},
    Source{"SLURM_NTASKS_PER_NODE", "--ntasks-per-node=1", true},
    Source{"SLURM_NPROCS", "--ntasks=1"},
    Source{"SLURM_CPUS_PER_TASK", "--cpus-per-task=1"},
    Source{"SLURM_GPUS_PER_NODE", "--gpus-per-node=1"},
    Source{"SLURM_GPUS_ON_NODE", "--gres=gpu:1"},
    Source{"SLURM_ARRAY_TASK_ID", "--array=0"},
    Source{"SLURM_STEP_NODELIST", "srun python ..."},
    Source{"SLURM_STEP_GPUS", "srun --gres=gpu:1 python ..."},
};

Findings find_unset_slurm_variable(const Launch& launch) {
    const Job& job = launch.job;
    const bool has_own_variables = !job.is_before_queue() && !job.line.step;
    if (!launch.layout || !launch.code.mentions("SLURM_")) {
        return {};
    }
    for (const Source& source : sources) {
        if ((!has_own_variables && !source.is_foreseen) || launch.environment.has(source.variable) ||
            !launch.code.mentions(source.variable)) {
            continue;
        }
        for (const Call& read : launch.code.calls("environ")) {
            if (read.is_expected() && read.value("0").text == source.variable &&
                !launch.code.may_set(source.variable)) {
                // A site's filter may add the option.
                return {{{setting_slurm_variable,
                          proof_if(read.is_certain() && has_own_variables),
                          fmt::format("the program needs {}, which Slurm does not set for this job",
                                      source.variable),
                          {read.evidence()},
                          {{source.option, false, "or with the numbers that you want"}}}}};
            }
        }
    }
    return {};
}

const Inspection<Launch> of_unset_slurm_variable(setting_slurm_variable, find_unset_slurm_variable);

}  // namespace
}  // namespace torch_env::launch
