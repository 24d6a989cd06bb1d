// The options of srun and sbatch where they are only text: in a job script.
#pragma once

#include <string_view>

#include "core/result.hpp"
#include "slurm/request.hpp"

namespace torch_env::slurm {

// The command in `srun OPTIONS COMMAND`. An option that could change what it is, where it runs or how it is
// judged is an error, and so is one that we do not know.
Result<Strings> step_command(const Strings& words);

// The #SBATCH lines at the top of a script, by long name.
Options script_options(std::string_view script);

}  // namespace torch_env::slurm
