// Shares a node's CPUs among its tasks, so that each runs near its accelerator.
#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"
#include "node/topology.hpp"

namespace torch_env::binding {

using node::CpuSet;

struct Device {
    std::string name;
    CpuSet cpus;  // local to it; empty if that is not known

    bool operator==(const Device&) const = default;
};

struct Task {
    CpuSet cpus;
    std::vector<Device> devices;

    CpuSet local_cpus() const;
};

// Each task's own devices, given those that each can see. Tasks that see the same list take one device each
// in turn, as programs do with LOCAL_RANK; a task that is alone with its list has all of it.
std::vector<Task> with_own_devices(std::vector<Task> tasks);

// The position of a task's own device in the list that it sees.
int own_device_index(const std::vector<Task>& tasks, std::size_t task);

// Deals out the CPUs that the tasks hold between them. Each keeps its number of CPUs, or where their masks
// overlap gets an equal share. In order of priority: whole cores, the most CPUs local to their task's device,
// the rest as near as possible, and even shares of the local ones for tasks with one place. Masks that are
// already that good stay. Fails if there are more tasks than CPUs.
Result<std::vector<Task>> plan(const node::Topology& topology, std::vector<Task> tasks);

}  // namespace torch_env::binding
