// A topology as JSON, for the task that loaded it to pass to the others.
#include <nlohmann/json.hpp>

#include "node/topology.hpp"

namespace torch_env::node {

Json topology_to_json(const Topology& topology) {
    Json json = {{"shows_pci", topology.shows_pci},
                 {"numa_latency", topology.numa_latency},
                 {"cores", Json::array()},
                 {"devices", Json::array()}};
    for (const Core& core : topology.cores) {
        json["cores"].push_back({cpu_list(core.cpus), core.numa, core.package});
    }
    for (const PciDevice& device : topology.devices) {
        json["devices"].push_back(
            {device.address, device.vendor_id, device.device_id, device.class_id, cpu_list(device.cpus)});
    }
    return json;
}

Result<Topology> topology_from_json(const Json& json) try {
    const auto cpus = [](const Json& list) { return parse_cpu_list(list.get<std::string>()).value(); };
    Topology topology;
    json.at("shows_pci").get_to(topology.shows_pci);
    json.at("numa_latency").get_to(topology.numa_latency);
    for (const Json& core : json.at("cores")) {
        topology.cores.push_back({cpus(core.at(0)), core.at(1), core.at(2)});
    }
    for (const Json& device : json.at("devices")) {
        topology.devices.push_back(
            {device.at(0), device.at(1), device.at(2), device.at(3), cpus(device.at(4))});
    }
    return topology;
} catch (const std::exception& error) {
    return failure(ErrorKind::invalid, "the topology that another task loaded is damaged: {}", error.what());
}

}  // namespace torch_env::node
