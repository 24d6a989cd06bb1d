#include "facts/kind.hpp"

#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "node/vendor.hpp"

namespace torch_env::facts {
namespace {

using State = node::Driver::State;

Json inventory_json(const node::Inventory& inventory) {
    Json devices = Json::array();
    for (const node::Accelerator& device : inventory.devices) {
        devices.push_back({{"pci_device", device.device_id},
                           {"model", device.model},
                           {"architecture", device.architecture}});
    }
    const State state = inventory.driver.state;
    return {{"driver", inventory.driver.version},
            {"driver_loaded", state == State::unknown ? Json() : Json(state == State::loaded)},
            {"on_bus", inventory.on_bus.size()},
            {"devices", devices}};
}

node::Inventory inventory_from(const Json& all, Stack stack) {
    constexpr std::size_t most_devices = 1024;
    node::Inventory inventory{stack};
    const auto json = all.find(stack_name(stack));
    if (json == all.end()) {
        inventory.driver.state = State::absent;
        return inventory;
    }
    const Json& loaded = json->at("driver_loaded");
    inventory.driver.state = loaded.is_null()     ? State::unknown
                             : loaded.get<bool>() ? State::loaded
                                                  : State::absent;
    inventory.driver.version = json->at("driver");
    inventory.on_bus.resize(std::min(json->at("on_bus").get<std::size_t>(), most_devices));
    for (const Json& device : json->at("devices")) {
        const auto number = static_cast<int>(inventory.devices.size());
        inventory.devices.push_back({.device_id = device.at("pci_device"),
                                     .number = number,
                                     .file = {fmt::format("device {}", number), node::Access::granted},
                                     .model = device.at("model"),
                                     .architecture = device.at("architecture")});
    }
    return inventory;
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mount, point, type, source)

std::string own_os() {
    std::map<std::string, std::string> values;
    for (const std::string& line : split_lines(read_file("/etc/os-release").value_or(""))) {
        values[line.substr(0, line.find('='))] = replace_all(line.substr(line.find('=') + 1), "\"", "");
    }
    return std::string(trim(fmt::format("{} {}", values["ID"], values["VERSION_ID"])));
}

Json system_json(const loader::Remote& system) {
    const loader::Host& host = system.host;
    Json libraries = Json::object();
    for (const auto& [path, library] : system.libraries) {
        libraries[path] = {library.real_path, library.soname, library.search_path, join(library.needed, " "),
                           join(library.versions, " ")};
    }
    return {{"architecture", loader::machine_name(host.machine)},
            {"elf_machine", host.machine},
            {"page_size", host.page_size},
            {"glibc", host.glibc.str()},
            {"loader", host.loader_path},
            {"cache_file", host.cache_file},
            {"default_folders", host.default_folders},
            {"hwcaps", host.hwcaps},
            {"legacy_hwcaps", host.legacy_hwcaps},
            {"lib_token", host.lib_token},
            {"platform_token", host.platform_token},
            {"folders", system.folders},
            {"cache", system.cache},
            {"libraries", libraries}};
}

loader::Remote system_from(const Json& json) {
    loader::Remote system{{.machine = json.at("elf_machine"),
                           .page_size = std::max(json.at("page_size").get<std::uint64_t>(), std::uint64_t{1}),
                           .glibc = Version::parse(json.at("glibc").get<std::string>()).value(),
                           .loader_path = json.at("loader"),
                           .cache_file = json.at("cache_file"),
                           .default_folders = json.at("default_folders"),
                           .hwcaps = json.at("hwcaps"),
                           .legacy_hwcaps = json.at("legacy_hwcaps"),
                           .lib_token = json.at("lib_token"),
                           .platform_token = json.at("platform_token")}};
    json.at("folders").get_to(system.folders);
    json.at("cache").get_to(system.cache);
    for (const auto& [path, fields] : json.at("libraries").items()) {
        system.libraries[path] = {fields.at(0), fields.at(1), fields.at(2),
                                  split(fields.at(3).get<std::string>(), ' '),
                                  split(fields.at(4).get<std::string>(), ' ')};
    }
    return system;
}

Json kind_json(const Kind& kind) {
    const node::Accelerators& all = kind.accelerators;
    Json stacks = Json::object();
    for (const node::Inventory* inventory : all.present()) {
        stacks[stack_name(inventory->stack)] = inventory_json(*inventory);
    }
    Json agreement = Json::object();
    for (const node::Inventory& inventory : all.inventories) {
        if (inventory.runtime_agrees) {
            agreement[stack_name(inventory.stack)] = *inventory.runtime_agrees;
        }
    }
    return {{"os", kind.os},
            {"runtime_agrees", agreement},
            {"accelerators", stacks},
            {"accelerators_understood", all.complete && all.unusual_platform.empty() && all.unknown.empty()},
            {"confines_devices", kind.confines_devices},
            {"mounts", kind.mounts},
            {"commands", kind.commands},
            {"packages", kind.packages},
            {"login", kind.login.variables()},
            {"local_modules", kind.local_modules}};
}

Kind kind_from(const Json& json, std::shared_ptr<const loader::Remote> system) {
    const Json& stacks = json.at("accelerators");
    Kind kind{json.at("os"), std::move(system)};
    for (node::Inventory& inventory : kind.accelerators.inventories) {
        inventory = inventory_from(stacks, inventory.stack);
        // Facts from before this was recorded lack it.
        if (const Json agrees =
                json.value("runtime_agrees", Json::object()).value(stack_name(inventory.stack), Json());
            agrees.is_boolean()) {
            inventory.runtime_agrees = agrees.get<bool>();
        }
    }
    kind.accelerators.complete = json.at("accelerators_understood");
    kind.confines_devices = json.at("confines_devices");
    json.at("mounts").get_to(kind.mounts);
    kind.commands = json.value("commands", Listings{});
    kind.packages = json.value("packages", Listings{});
    kind.login = Environment(json.at("login").get<Environment::Variables>());
    kind.local_modules = json.at("local_modules");
    return kind;
}

std::string kind_text(const Kind& kind) {
    Strings parts{loader::machine_name(kind.system->host.machine), kind.os};
    for (const node::Inventory* inventory : kind.accelerators.present()) {
        const std::string model = inventory->devices.empty() ? "" : inventory->devices.front().model;
        parts.push_back(fmt::format("{} x {}", inventory->devices.size(),
                                    model.empty() ? inventory->vendor().noun : model));
        parts.push_back(inventory->driver.version.empty() ? "" : "driver " + inventory->driver.version);
    }
    std::erase(parts, "");
    return join(parts, ", ");
}

}  // namespace torch_env::facts
