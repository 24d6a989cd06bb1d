// The vendors' facts that age, from lua/torch_env/data.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/lua.hpp"
#include "core/version.hpp"

namespace torch_env::node {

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
};

struct AscendTables {
    std::map<std::string, Strings> torch_npu_by_cann;
    Version needs_cpu_torch_from;
    Version last_without_numpy2;
    Strings compiler_packages;
};

Result<NvidiaTables> read_nvidia_tables(Lua& lua);
Result<AscendTables> read_ascend_tables(Lua& lua);

}  // namespace torch_env::node
