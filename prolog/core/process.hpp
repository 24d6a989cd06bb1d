// Child processes with deadlines.
#pragma once

#include <functional>
#include <string>

#include "core/deadline.hpp"
#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env {

// Where a child finds ProcessRequest::shared_descriptor.
inline constexpr int child_shared_descriptor = 3;

struct ProcessRequest {
    Strings arguments;  // the first is the path of the program; PATH is not searched
    Environment environment;
    std::string directory;  // empty: ours
    std::string input;
    int shared_descriptor = -1;
    std::function<void()> meanwhile;  // work to do while the child runs; it is not charged to the deadline
};

struct ProcessOutcome {
    std::string output;
    std::string errors;
    int exit_code = -1;  // -1 unless it exited by itself
    int signal = 0;
    bool timed_out = false;

    bool succeeded() const { return exit_code == 0; }
    // "exited with 3", "was killed by signal 4 (Illegal instruction)", "did not finish in time"
    std::string ending() const;
};

// Runs a program to its end or to the deadline. The child gets no other descriptor, default signal
// handling and a process group of its own, which is killed afterwards. It also dies if the calling thread
// does. Output past 16 MiB is dropped. An error means that the program could not be started.
Result<ProcessOutcome> run_process(const ProcessRequest& request, Deadline deadline);

// Replaces this process. Returns only with the reason why it could not.
Error exec_program(const std::string& path, const Strings& arguments, const Environment& environment);

}  // namespace torch_env
