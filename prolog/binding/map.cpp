#include "binding/map.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/table.hpp"

namespace torch_env::binding {
namespace {

char symbol_of(std::size_t task) {
    constexpr std::string_view symbols = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return symbols[task % symbols.size()];
}

char symbol_of(const node::Core& core, const std::map<int, std::size_t>& owners) {
    std::set<std::size_t> tasks;
    for (const int cpu : core.cpus) {
        if (const auto owner = owners.find(cpu); owner != owners.end()) {
            tasks.insert(owner->second);
        }
    }
    return tasks.empty() ? '.' : tasks.size() == 1 ? symbol_of(*tasks.begin()) : '+';
}

std::string draw_cores(const node::Topology& topology, const std::vector<Task>& tasks) {
    std::map<int, std::size_t> owners;
    for (std::size_t task = 0; task < tasks.size(); ++task) {
        std::ranges::for_each(tasks[task].cpus, [&](int cpu) { owners[cpu] = task; });
    }
    std::map<std::pair<int, int>, std::string> cores_by_place;
    for (const node::Core& core : topology.cores) {
        cores_by_place[{core.package, core.numa}] += symbol_of(core, owners);
    }
    std::vector<Strings> rows{{"package", "NUMA", "cores, by task (. unused, + shared)"}};
    for (const auto& [place, cores] : cores_by_place) {
        rows.push_back({std::to_string(place.first), std::to_string(place.second), cores});
    }
    return format_table(rows);
}

std::string list_tasks(const std::vector<Task>& tasks) {
    std::vector<Strings> rows{{"task", "CPUs", "local", "devices"}};
    for (std::size_t index = 0; index < tasks.size(); ++index) {
        const Task& task = tasks[index];
        const CpuSet local = task.local_cpus();
        Strings names(task.devices.size());
        std::ranges::transform(task.devices, names.begin(), &Device::name);
        rows.push_back({index < 10 ? std::to_string(index) : fmt::format("{} ({})", index, symbol_of(index)),
                        node::cpu_list(task.cpus),
                        local.empty() ? "?"
                                      : fmt::format("{}/{}", node::intersection(local, task.cpus).size(),
                                                    task.cpus.size()),
                        names.empty() ? "none" : join(names, " ")});
    }
    return format_table(rows);
}

}  // namespace

std::string draw_map(const node::Topology& topology, const std::vector<Task>& tasks) {
    return fmt::format("{}\n{}", draw_cores(topology, tasks), list_tasks(tasks));
}

Json plan_json(const std::vector<Task>& tasks) {
    Json listed = Json::array();
    for (const Task& task : tasks) {
        Json devices = Json::array();
        for (const Device& device : task.devices) {
            devices.push_back(device.name);
        }
        listed.push_back({{"devices", devices}, {"cpus", node::cpu_list(task.cpus)}});
    }
    return {{"schema", 1}, {"tasks", listed}};
}

}  // namespace torch_env::binding
