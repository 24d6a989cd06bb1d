#include "node/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <optional>

#include "core/files.hpp"
#include "node/pci.hpp"

namespace torch_env::node {
namespace {

using Handle = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// hwloc takes some settings from the process's environment alone.
class ScopedVariable {
  public:
    ScopedVariable(const char* name, const std::string& value) : name_(name) {
        if (const char* before = std::getenv(name)) {
            before_ = before;
        }
        setenv(name, value.c_str(), 1);
    }
    ScopedVariable(const ScopedVariable&) = delete;
    ScopedVariable& operator=(const ScopedVariable&) = delete;
    ~ScopedVariable() {
        if (before_) {
            setenv(name_, before_->c_str(), 1);
        } else {
            unsetenv(name_);
        }
    }

  private:
    const char* name_;
    std::optional<std::string> before_;
};

// The nearest memory, which is not the first of the nodeset where a GPU's memory is a NUMA node too.
int numa_of(hwloc_obj_t object) {
    while (object != nullptr && object->memory_arity == 0) {
        object = object->parent;
    }
    while (object != nullptr && object->type != HWLOC_OBJ_NUMANODE) {
        object = object->memory_first_child;
    }
    return object == nullptr ? 0 : static_cast<int>(object->os_index);
}

std::vector<Core> read_cores(hwloc_topology_t machine) {
    std::vector<Core> cores;
    const int depth = hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_by_depth(machine, depth, core)) != nullptr;) {
        const hwloc_obj* package = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, core);
        cores.push_back({cpus_of(core->cpuset), numa_of(core),
                         package == nullptr ? 0 : static_cast<int>(package->logical_index)});
    }
    return cores;
}

std::vector<PciDevice> read_bus(hwloc_topology_t machine) {
    std::vector<PciDevice> devices;
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_pcidev(machine, object)) != nullptr;) {
        const auto& pci = object->attr->pcidev;
        PciDevice& device = devices.emplace_back(PciDevice{
            pci_address(pci.domain, pci.bus, pci.dev, pci.func), pci.vendor_id, pci.device_id, pci.class_id});
        if (is_accelerator(device)) {
            device.cpus = cpus_of(hwloc_get_non_io_ancestor_obj(machine, object)->cpuset);
        }
    }
    return devices;
}

void read_latencies(hwloc_topology_t machine, Topology& topology) {
    unsigned count = 1;
    hwloc_distances_s* matrix = nullptr;
    if (hwloc_distances_get_by_type(machine, HWLOC_OBJ_NUMANODE, &count, &matrix,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) != 0 ||
        count == 0) {
        return;
    }
    for (unsigned from = 0; from < matrix->nbobjs; ++from) {
        for (unsigned to = 0; to < matrix->nbobjs; ++to) {
            topology.numa_latency[{matrix->objs[from]->os_index, matrix->objs[to]->os_index}] =
                static_cast<int>(matrix->values[std::size_t{from} * matrix->nbobjs + to]);
        }
    }
    hwloc_distances_release(machine, matrix);
}

void leave_out_what_is_slow(hwloc_topology_t machine, bool with_pci) {
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    // OS devices stay filtered out, which is what keeps built-in CUDA, NVML and RSMI back-ends idle.
    hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE,
                                   with_pci ? HWLOC_TYPE_FILTER_KEEP_IMPORTANT : HWLOC_TYPE_FILTER_KEEP_NONE);
    for (const auto cache : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE}) {
        hwloc_topology_set_type_filter(machine, cache, HWLOC_TYPE_FILTER_KEEP_NONE);
    }
#if HWLOC_API_VERSION >= 0x00020100
    // It would run on every CPU in turn, other jobs' included.
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
}

// hwloc's own parser takes XML only as hwloc writes it.
Result<std::string> read_xml(const std::string& path) {
    return read_whole_file(path, std::size_t{256} << 20U).map([](std::string text) {
        if (text.starts_with("\xEF\xBB\xBF")) {
            text.erase(0, 3);
        }
        return contains(text, "\r") ? replace_all(text, "\r", "") : text;
    });
}

Result<void> discover(hwloc_topology_t machine, const Source& source) {
    if (source.topology_file.empty()) {
        std::optional<ScopedVariable> root;
        if (!source.sysroot.empty() && is_directory(source.path("/sys/devices/system/cpu/cpu0/topology"))) {
            root.emplace("HWLOC_FSROOT", source.sysroot);
        }
        if (hwloc_topology_load(machine) != 0) {
            return system_failure("hwloc cannot read the node", errno);
        }
        return {};
    }
    const auto xml = read_xml(source.topology_file);
    if (!xml) {
        return failure(xml.error());
    }
    if (hwloc_topology_set_xmlbuffer(machine, xml->c_str(), static_cast<int>(xml->size()) + 1) == 0 &&
        hwloc_topology_load(machine) == 0) {
        return {};
    }
    return failure(ErrorKind::invalid, "{}{}", source.topology_file,
                   contains(*xml, "<topology version=\"3")
                       ? " is in hwloc 3's format; save it with lstopo --export-xml-flags v2"
                       : " is not an hwloc topology; save one with lstopo FILE.xml");
}

void add_devices(std::vector<PciDevice> devices, Topology& topology) {
    topology.shows_pci = topology.shows_pci || !devices.empty();
    for (PciDevice& device : devices) {
        if (is_accelerator(device) &&
            std::ranges::count(topology.devices, device.address, &PciDevice::address) == 0) {
            topology.devices.push_back(std::move(device));
        }
    }
    std::ranges::sort(topology.devices, {}, &PciDevice::address);
}

}  // namespace

CpuSet Topology::cpus() const {
    CpuSet all;
    for (const Core& core : cores) {
        all.insert(core.cpus.begin(), core.cpus.end());
    }
    return all;
}

Result<CpuSet> Topology::cpus_named(std::string_view list) const {
    Result<CpuSet> named = parse_cpu_list(list);
    if (named && named->empty()) {
        return failure(ErrorKind::invalid, "the list is empty");
    }
    CpuSet unknown = named.value_or(CpuSet{});
    std::erase_if(unknown, [all = cpus()](int cpu) { return all.contains(cpu); });
    if (!unknown.empty()) {
        return failure(ErrorKind::invalid, "the node has no CPU {}; it has {}", cpu_list(unknown),
                       cpu_list(cpus()));
    }
    return named;
}

int Topology::count_cores(const CpuSet& cpus) const {
    std::size_t count = cpus.size();
    for (const Core& core : cores) {
        count -= std::max<std::size_t>(intersection(core.cpus, cpus).size(), 1) - 1;
    }
    return static_cast<int>(count);
}

Result<Topology> load_topology(const Source& source) {
    if (!source.sysroot.empty() && !is_directory(source.sysroot)) {
        return failure(ErrorKind::missing, "the sysroot {} is not a folder", source.sysroot);
    }
    // The plugins link CUDA, OpenCL, X11 and libxml2, and take longer to load than a node takes to read.
    const ScopedVariable no_plugins("HWLOC_PLUGINS_PATH", "/dev/null");
    const ScopedVariable quiet("HWLOC_HIDE_ERRORS", "2");
    hwloc_topology_t machine = nullptr;
    if (hwloc_topology_init(&machine) != 0) {
        return system_failure("hwloc", errno);
    }
    const Handle owner(machine, hwloc_topology_destroy);
    leave_out_what_is_slow(machine, source.sysroot.empty() || !source.topology_file.empty());
    if (const auto discovered = discover(machine, source); !discovered) {
        return failure(discovered.error());
    }

    Topology topology{.cores = read_cores(machine)};
    read_latencies(machine, topology);
    add_devices(read_bus(machine), topology);
    if (!source.sysroot.empty()) {
        add_devices(read_saved_bus(source, topology), topology);
    }
    return topology;
}

}  // namespace torch_env::node
