// A job as the Python commands that it will run: its own, or those that its shell script reaches.
#pragma once

#include <functional>
#include <vector>

#include "batch/reading.hpp"
#include "job/job.hpp"

namespace torch_env::pipeline {

// A command with its modules loaded and its interpreter asked, but not yet judged.
struct Examined {
    batch::Command command;
    Request request;
    Prepared prepared;
};

struct JobCommands {
    batch::Reading reading;
    std::vector<Examined> commands;  // each different one once
    bool is_script = false;
};

// As sbatch gets it: Slurm runs a copy, which need not be executable.
struct BatchScript {
    Strings command;  // its name and arguments
    std::string text;
};

// Applied to each new context: at submission, it puts a node in the place of this machine.
using Adapt = std::function<void(Context&)>;

// Takes the place of judge_program for a shell or a script,
// and lets the torch that the script activates have its say in `prepared`. Does nothing for other programs.
JobCommands examine_script(Context& context, Prepared& prepared, const std::optional<BatchScript>& script,
                           const Adapt& adapt = {});

// One set from the findings of each command. A fault stays a refusal only if it dooms the job as a whole.
Findings weigh_commands(const JobCommands& job, std::vector<Findings> of_each);

// What the program's own torch is built for, taking torch_npu for Ascend.
std::optional<Platform> platform_of_torch(const Prepared& prepared);

// The command that the kernel would make of a script that sbatch is given.
Strings script_command(const BatchScript& script);

}  // namespace torch_env::pipeline
