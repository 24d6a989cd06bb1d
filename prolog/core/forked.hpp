// Our own code in a child process, where its crash or its hang does no harm.
#pragma once

#include <chrono>
#include <functional>

#include "wire/child.hpp"

namespace torch_env {

// The child shares our descriptors, and its exit code is what `work` returns.
ProcessOutcome run_forked(const std::function<int()>& work, std::chrono::seconds limit);

}  // namespace torch_env
