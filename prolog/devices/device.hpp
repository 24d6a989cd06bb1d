// Whether a task can use an accelerator of its profile's kind, and if not, which of the causes it is.
#pragma once

#include <functional>
#include <set>

#include "core/check.hpp"
#include "core/finding.hpp"
#include "node/visibility.hpp"
#include "program/command.hpp"
#include "slurm/task.hpp"

namespace torch_env::devices {

extern const Check device_not_requested;
extern const Check device_wrong_vendor;
extern const Check device_hidden;
extern const Check device_lost;

// The NPUs that Slurm gave the job on this node.
struct NpuGrant {
    std::set<int> positions;  // among those that the task can open, as the runtime counts them
    Strings missing;          // the device files of the others
};

struct DeviceFacts {
    const node::Accelerators& all;
    const node::Inventory& inventory;  // of the profile's stack
    const node::Visibility& visibility;
    const slurm::Task& task;
    const Environment& environment;  // as the program gets it
    const program::Program& program;
    bool script = false;       // a shell or its script, which may change variables before it starts torch
    bool distributed = false;  // the tasks are ranks of one process group
    bool trespasses = false;   // Slurm shares out this node's devices, and gave this job none of them
    NpuGrant npus;
    // Whether the program itself may give a variable another value before it reaches a device.
    std::function<bool(const std::string&)> may_set = [](const std::string&) { return false; };
};

Findings check_devices(const DeviceFacts& facts);

// A step that may well not be meant to use an accelerator.
bool goes_without_device(const slurm::Task& task, const node::Visibility& visibility);

}  // namespace torch_env::devices
