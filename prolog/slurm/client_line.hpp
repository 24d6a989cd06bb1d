// The options of srun and sbatch where they are only text: in a job script, or given to `torch-env sbatch`.
#pragma once

#include <string_view>
#include <vector>

#include "core/environment.hpp"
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

// The NAME=VALUE entries of an --export, less those with quotes.
std::map<std::string, std::string> values_in_export(std::string_view list);

// The #SBATCH lines at the top of a script as sbatch reads them, by full long name. There is one entry for
// each component of a heterogeneous job, with what its own lines say, and just one for any other script.
std::vector<Options> script_components(std::string_view script);

// Those together, a later component overriding an earlier one. With several, the key "hetjob" is set.
Options script_options(std::string_view script);

using SbatchLine = StepLine;

// sbatch's arguments. The command is the script and its own; with several components, "hetjob" is set.
SbatchLine read_sbatch_line(const Strings& arguments);

// Adds to those of the command line the ones that they outrank: the variables', and then the script's.
void add_other_options(Options& options, const Environment& environment, std::string_view script);

// The first option that is neither sbatch's nor ours, as --name; empty if there is none.
std::string foreign_option(const Options& options);

}  // namespace torch_env::slurm
