// Why a job died: by Slurm's word, by the last error of its output, and by judging it again.
#pragma once

#include "history/dead_job.hpp"

namespace torch_env::history {

struct Explanation {
    // environment, time, memory, node, cancelled, program, unknown; or none, if it has not died.
    std::string cause;
    std::string sentence;           // one line
    std::vector<Finding> findings;  // the likeliest first
    std::string refusal;            // as the output has it
};

Explanation explain_death(const DeadJob& job);

}  // namespace torch_env::history
