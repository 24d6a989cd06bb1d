// The sbatch that `torch-env sbatch` becomes, and what that will be given.
#pragma once

#include <optional>

#include "slurm/client_line.hpp"
#include "wire/child.hpp"

namespace torch_env::slurm {

// The first on PATH, passing over a user's script of that name that calls `torch-env sbatch`. A script that
// may do so in some other way is noted in `environment`, and so is passed over when it does.
std::optional<std::string> find_real_sbatch(Environment& environment, const std::string& directory);
bool is_wrapper(const std::string& program);

struct SbatchCall {
    std::string program;
    SbatchLine line;
    std::string input;  // the script, if that is on standard input
};

// Nothing if these arguments submit no job. Standard input is left with the same bytes for sbatch to read.
std::optional<SbatchCall> read_sbatch_call(const std::string& program, const Strings& arguments);

// True in doubt.
bool has_our_plugin(const std::string& sbatch, const Environment& environment, Deadline deadline);

}  // namespace torch_env::slurm
