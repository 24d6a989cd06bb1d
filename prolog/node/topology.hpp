// A node's cores and PCI devices as a plain value, loaded through hwloc.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/json.hpp"
#include "core/result.hpp"
#include "node/cpu_set.hpp"
#include "node/source.hpp"

namespace torch_env::node {

struct Core {
    CpuSet cpus;
    int numa = 0;
    int package = 0;

    bool operator==(const Core&) const = default;
};

struct PciDevice {
    std::string address;  // 0000:3b:00.0
    int vendor_id = 0;
    int device_id = 0;
    int class_id = 0;  // class and subclass: 0x0302
    CpuSet cpus;       // those local to it

    bool operator==(const PciDevice&) const = default;
};

struct Topology {
    std::vector<Core> cores;         // neighbours in the machine are neighbours here
    std::vector<PciDevice> devices;  // the accelerators, by address
    bool shows_pci = false;          // false when no bus could be seen, so that `devices` proves nothing
    std::map<std::pair<int, int>, int> numa_latency;  // relative, as the firmware gives it; may be empty

    CpuSet cpus() const;
    // Fails unless the list names some CPUs, and all are here.
    Result<CpuSet> cpus_named(std::string_view list) const;
    // How many cores have a CPU in `cpus`. A CPU that the topology lacks counts as a core.
    int count_cores(const CpuSet& cpus) const;

    bool operator==(const Topology&) const = default;
};

// The whole node, whatever cgroup we are in, so that one task can load it for all. No GPU is initialised.
// hwloc is steered through this process's environment: no other thread may be using that meanwhile.
Result<Topology> load_topology(const Source& source);

Json topology_to_json(const Topology& topology);
Result<Topology> topology_from_json(const Json& json);

}  // namespace torch_env::node
