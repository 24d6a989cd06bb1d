// What a job asks for, from the options of srun, sbatch or salloc.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torch_env::slurm {

// One entry of a GRES list: gpu:a100:2.
struct Gres {
    std::string name;
    long count = 1;
};

// Takes every spelling that Slurm takes or prints: gpu, gres:gpu:2, gres/gpu:a100=2, gpu:4(S:0-1).
std::vector<Gres> parse_gres(std::string_view list);

enum class Asked { nothing, zero, some };

// Values by long option name: gres, gpus, gpus-per-node, gpus-per-socket, gpus-per-task, tres-per-task.
// Other names and empty values are ignored.
using Options = std::map<std::string, std::string>;

// Empty if it is not set.
std::string option_of(const Options& job, const std::string& name);

// The ends of --nodes=MIN[-MAX]. None where it is not given, or is not a number.
struct NodeRange {
    std::optional<long> least;
    std::optional<long> most;
};
NodeRange node_range(const Options& job);

// A GRES that we do not know counts as an accelerator, unless it is plainly storage or network.
Asked accelerators_asked(const Options& options);

// The --gres value that asks for `default_gres` as well as for what `gres` does.
std::string with_default_gres(std::string_view gres, std::string_view default_gres);

}  // namespace torch_env::slurm
