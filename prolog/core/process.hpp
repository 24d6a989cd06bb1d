// Child processes with deadlines.
#pragma once

#include <functional>
#include <string>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "wire/child.hpp"

namespace torch_env {

struct ProcessRequest {
    Strings arguments;  // the first is the path of the program; PATH is not searched
    Environment environment;
    std::string directory;  // empty: ours
    std::string input;
    int shared_descriptor = -1;
    std::function<void()> meanwhile;  // work to do while the child runs; it is not charged to the deadline
    Strays strays = Strays::end;
};

// As run_child. An error means that the program could not be started.
Result<ProcessOutcome> run_process(const ProcessRequest& request, Deadline deadline);

// What a tool prints, if it succeeds. Otherwise the error has its name, its ending and its first complaint.
Result<std::string> output_of(const ProcessRequest& request, Deadline deadline);

// Replaces this process. Returns only with the reason why it could not.
Error exec_program(const std::string& path, const Strings& arguments, const Environment& environment);

}  // namespace torch_env
