// The options of srun and sbatch where they are only text: in a job script.
#pragma once

#include <string_view>
#include <vector>

#include "core/result.hpp"
#include "slurm/request.hpp"

namespace torch_env::slurm {

struct StepLine {
    Options options;
    Strings command;
};

// `srun OPTIONS COMMAND`. An option that could change what the command is, where it runs or how it is
// judged is an error, and so is one that we do not know.
Result<StepLine> read_step(const Strings& words);

// The #SBATCH lines at the top of a script as sbatch reads them, by full long name. There is one entry for
// each component of a heterogeneous job, with what its own lines say, and just one for any other script.
std::vector<Options> script_components(std::string_view script);

// Those together, a later component overriding an earlier one. With several, the key "hetjob" is set.
Options script_options(std::string_view script);

}  // namespace torch_env::slurm
