// What the end of a job's output tells of its death.
#pragma once

#include <optional>

#include "core/check.hpp"
#include "core/text.hpp"

namespace torch_env::history {

// A part that the output does not have is empty.
struct Output {
    Strings files;             // that could be read
    std::string last_error;    // one line, with any secret that it quotes
    std::string caught_error;  // the one that Python was handling as it raised that
    // What a check of ours would rest on, if that error is of a kind that an environment causes.
    std::vector<Needs> rests_on;
    std::string lacked_module;   // by that error, less any submodule
    bool lacked_memory = false;  // by that error
    std::string refusal;         // our own report, if the job ended with one
    std::string refused_for;     // its id
    std::string job;             // the number that Slurm or we have called it by
    std::string state;           // as slurmstepd announced it: TIMEOUT

    // By the last traceback.
    std::string script;
    std::string prefix;  // of the Python environment
};

// Only the end of each file is read, however long it is.
Output read_output(const Strings& files);

}  // namespace torch_env::history
