// Drivers, chips and wheels, from lua/torch_env/data/nvidia.lua.
#include <sys/utsname.h>

#include "devices/nvidia/nvidia.hpp"
#include "node/tables.hpp"

namespace torch_env::devices {
namespace {

std::string look_up(const std::map<std::string, std::string>& table, const std::string& key) {
    const auto entry = table.find(key);
    return entry == table.end() ? "" : entry->second;
}

}  // namespace

std::string NvidiaTables::oldest_driver(const Version& cuda) const {
    const std::string for_family = look_up(oldest_drivers, std::to_string(cuda.part(0)));
    // CUDA 11.0 came before the driver that the rest of its family needs.
    const std::string own = own_driver(cuda);
    return for_family.empty() || (!own.empty() && Version::parse(own) < Version::parse(for_family))
               ? own
               : for_family;
}

std::string NvidiaTables::own_driver(const Version& cuda) const {
    return look_up(own_drivers, cuda.series().str());
}

std::string NvidiaTables::architecture(int device_id) const {
    std::string found;
    for (const Chip& chip : chips) {
        if (chip.first_id <= device_id && device_id <= chip.last_id) {
            found = "sm_" + replace_all(chip.capability, ".", "");
        }
    }
    return found;
}

void NvidiaTables::name_architectures(node::Devices& gpus) const {
    for (node::Accelerator& gpu : gpus) {
        if (gpu.architecture.empty()) {
            gpu.architecture = architecture(gpu.device_id);
        }
    }
}

Result<NvidiaTables> read_nvidia_tables(Lua& lua) {
    return node::read_tables(lua, "nvidia", [](const Json& data) {
        NvidiaTables tables;
        data.at("oldest_driver").get_to(tables.oldest_drivers);
        data.at("own_driver").get_to(tables.own_drivers);
        for (const Json& chip : data.at("chips")) {
            tables.chips.push_back({chip.at("first"), chip.at("last"), chip.at("capability")});
        }
        utsname system{};
        uname(&system);
        for (const Json& wheel : data.at("wheels")) {
            if (wheel.at("machine") == std::string(system.machine)) {
                tables.wheels.push_back({wheel.at("cuda"), node::version_in(wheel.at("first")),
                                         node::version_in(wheel.at("last")),
                                         split(wheel.at("architectures").get<std::string>(), ' ')});
            }
        }
        return tables;
    });
}

}  // namespace torch_env::devices
