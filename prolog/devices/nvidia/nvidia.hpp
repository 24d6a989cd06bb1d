// What the files of this folder share. The vendor is declared in nvidia.cpp.
#pragma once

#include <map>

#include "core/lua.hpp"
#include "devices/architecture.hpp"

namespace torch_env::devices {

struct NvidiaTables {
    struct Chip {
        int first_id = 0;
        int last_id = 0;
        std::string capability;
    };
    struct Wheel {
        std::string cuda;
        Version first_torch;
        Version last_torch;
        Strings architectures;
    };

    std::map<std::string, std::string> oldest_drivers;
    std::map<std::string, std::string> own_drivers;
    std::vector<Chip> chips;
    std::vector<Wheel> wheels;  // for this machine's CPU

    // Each is empty where the tables do not say.
    std::string oldest_driver(const Version& cuda) const;
    std::string own_driver(const Version& cuda) const;
    std::string architecture(int device_id) const;  // sm_80

    // Of those that have none yet.
    void name_architectures(node::Devices& gpus) const;
};

Result<NvidiaTables> read_nvidia_tables(Lua& lua);

void read_nvidia(const node::Source& source, node::Inventory& inventory);
// Not missing, if libcuda can make it.
node::DeviceFile probe_nvidia_file(const node::Source& source, const std::string& path);

std::optional<RuntimeAnswer> call_cuda(void* libcuda);

Support nvidia_support(const std::string& gpu, const std::string& target);

// What the Inspections of this folder judge.
struct NvidiaFacts : DriverFacts {
    const NvidiaTables& tables;
    std::optional<DriverLibrary> link_stub;  // what the short name libcuda.so gives, if that is a stub
    node::DeviceFile unified_memory;
    // The command that replaces the program's torch by this build of this release.
    std::function<Fix(const Platform&, const Version&)> replace_torch;
};

// Nothing else about the driver is then worth saying.
bool has_wrong_libcuda(const NvidiaFacts& facts);

}  // namespace torch_env::devices
