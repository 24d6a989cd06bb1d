// What the ranks' reports of a preflight mean: who is at fault, and who only waited for them.
#pragma once

#include <string>
#include <vector>

#include "core/check.hpp"
#include "core/text.hpp"

namespace torch_env::devices {

// As python/torch_env_probe/preflight.py makes it.
struct RankReport {
    enum Stage { kernel, join, reduce, done };

    int rank = 0;
    std::string node;
    std::string device;
    std::string interface;
    bool lacks_interface = false;  // its node has none of that name
    Stage stage = kernel;          // that it has reached
    std::string error;
    bool died = false;
    double seconds = 0;  // that the kernel took
    std::string slowest_device;
};

struct PreflightOutcome {
    std::vector<RankReport> reports;  // of the ranks that reached the first task
    std::string backend;
    std::string interface_variable;
    int ranks = 1;
    std::vector<std::pair<std::string, int>> tasks_on_nodes;
    long seconds = 0;                // the limit
    bool may_set_interface = false;  // the program itself
    bool has_launcher = false;       // so even a lone task has ranks that meet

    bool lacks_ranks() const { return std::ssize(reports) < ranks; }
};

Finding preflight_failure(const PreflightOutcome& outcome);
// A note, and a warning about any rank that is far slower than its peers.
Findings preflight_success(const PreflightOutcome& outcome);

}  // namespace torch_env::devices
