// A binary finds its own libraries by RUNPATH, or in a folder that its script appends to the path. Our
// modules' folders come before both.
#pragma once

#include "job/job.hpp"

namespace torch_env::libraries {

// Whether the program is a binary for this machine, and whether the model of ld.so can start it.
bool is_binary(const Job& job);
bool binary_starts(const Job& job, const Environment& environment);

// Those of our folders without which the job's own binary starts, if it does not start with them.
Strings folders_in_way_of_binary(const Job& job, const Environment& environment);

// The same for the binaries of a script that has been read, but none without which it is sure to fail.
Strings folders_in_way_of_script(const Job& job, const std::vector<Job>& pythons);

}  // namespace torch_env::libraries
