#include "node/tables.hpp"

#include <sys/utsname.h>

#include <nlohmann/json.hpp>

namespace torch_env::node {
namespace {

std::string look_up(const std::map<std::string, std::string>& table, const std::string& key) {
    const auto entry = table.find(key);
    return entry == table.end() ? "" : entry->second;
}

Version version_in(const Json& text) {
    return Version::parse(text.get<std::string>()).value_or(Version{});
}

// A site's additions can have any shape.
template <class Read>
auto read_tables(Lua& lua, const std::string& name, Read read) -> Result<decltype(read(Json()))> try {
    return lua.data(name).map(read);
} catch (const Json::exception& error) {
    return failure(ErrorKind::invalid, "the table {} has an entry of the wrong form: {}", name, error.what());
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
    return look_up(own_drivers, fmt::format("{}.{}", cuda.part(0), cuda.part(1)));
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

Result<NvidiaTables> read_nvidia_tables(Lua& lua) {
    return read_tables(lua, "nvidia", [](const Json& data) {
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
                tables.wheels.push_back({wheel.at("cuda"), version_in(wheel.at("first")),
                                         version_in(wheel.at("last")),
                                         split(wheel.at("architectures").get<std::string>(), ' ')});
            }
        }
        return tables;
    });
}

Result<AscendTables> read_ascend_tables(Lua& lua) {
    return read_tables(lua, "ascend", [](const Json& data) {
        AscendTables tables{.needs_cpu_torch_from = version_in(data.at("needs_cpu_torch_from")),
                            .last_without_numpy2 = version_in(data.at("last_without_numpy2"))};
        data.at("torch_npu").get_to(tables.torch_npu_by_cann);
        data.at("compiler_packages").get_to(tables.compiler_packages);
        return tables;
    });
}

}  // namespace torch_env::node
