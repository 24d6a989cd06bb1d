// Whether a task can use an accelerator of its profile's kind, and if not, which of the causes it is.
#pragma once

#include <functional>
#include <set>

#include "core/check.hpp"
#include "devices/runtime.hpp"
#include "node/vendor.hpp"
#include "program/command.hpp"
#include "slurm/task.hpp"

namespace torch_env::devices {

extern const Check device_not_requested;
extern const Check device_lost;

// The devices that Slurm gave the job on this node, where it has no plugin to say so.
struct Grant {
    std::string filter;       // the variable that we then set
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
    Grant grant;
    // Whether the program itself may give a variable another value before it reaches a device.
    std::function<bool(const std::string&)> may_set = [](const std::string&) { return false; };
    // Set once the vendor's runtime has been asked, and can use a device. Its word outranks the files'.
    const RuntimeAnswer* runtime = nullptr;

    const node::VendorDeclaration& vendor() const { return inventory.vendor(); }
};

// Of a task that has a device. An Inspection of these finds the ways in which it can still go wrong.
struct DeviceUse : DeviceFacts {};

// The same facts for an Inspection in a vendor's folder, which is reported after those that all share.
template <class Facts>
struct ForVendor : Facts {};

template <class Facts>
Findings inspect(const Facts& facts) {
    Findings findings = Inspection<Facts>::run_all(facts);
    findings.add(Inspection<ForVendor<Facts>>::run_all({facts}));
    return findings;
}

Findings check_devices(const DeviceFacts& facts);

// A step that may well not be meant to use an accelerator.
bool goes_without_device(const slurm::Task& task, const node::Visibility& visibility);

// A text that is the same for tasks that can open the same devices, and choose among them alike.
std::string devices_of(const DeviceFacts& facts);

// Wording that the device and driver checks share.

// "1 NVIDIA GPU", "8 Ascend NPUs"
std::string count_devices(std::size_t count, Stack stack);

// "0,2"
std::string index_list(const std::vector<int>& indexes);

// What a user can do about a broken node.
Fix avoid_node(const slurm::Task& task);
// "--exclude=gpu[01-02]"
Fix avoid_nodes(const Strings& nodes,
                const std::string& remark = "submit again with this, and tell the administrators");

// The option that asks for devices.
std::string gres_option(Stack stack, long count = 1);

}  // namespace torch_env::devices
