#include "binding/plan.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "binding/transport.hpp"

namespace torch_env::binding {
namespace {

using node::Core;

// Each of these outweighs any sum of those after it.
constexpr Cost not_local = Cost{1} << 40U;
constexpr Cost per_latency = Cost{1} << 16U;
constexpr Cost local_to_another = 1;

// The part of each core that is in `pool`. A CPU that the topology lacks is a core in no known place.
std::vector<Core> cores_within(const node::Topology& topology, const CpuSet& pool) {
    std::vector<Core> cores;
    CpuSet unplaced = pool;
    for (const Core& core : topology.cores) {
        if (CpuSet cpus = node::intersection(core.cpus, unplaced); !cpus.empty()) {
            std::ranges::for_each(cpus, [&](int cpu) { unplaced.erase(cpu); });
            cores.push_back({std::move(cpus), core.numa, core.package});
        }
    }
    for (const int cpu : unplaced) {
        cores.push_back({{cpu}, -1, -1});
    }
    return cores;
}

// What one CPU of a core costs each task.
class Prices {
  public:
    Prices(const node::Topology& topology, const std::vector<Task>& tasks) : topology_(topology) {
        std::map<CpuSet, std::size_t> known;
        for (const Task& task : tasks) {
            const auto [entry, added] = known.emplace(task.local_cpus(), homes_.size());
            if (added) {
                homes_.push_back(home_of(entry->first));
            }
            home_by_task_.push_back(entry->second);
        }
    }

    std::vector<Cost> of(const Core& core) const {
        const int cpu = *core.cpus.begin();
        const bool wanted =
            std::ranges::any_of(homes_, [cpu](const Home& home) { return home.cpus.contains(cpu); });
        std::vector<Cost> by_home;
        for (const Home& home : homes_) {
            const bool content = home.places.empty() || home.cpus.contains(cpu);
            by_home.push_back(content ? 0
                                      : not_local + per_latency * latency(home, core) +
                                            (wanted ? local_to_another : 0));
        }
        std::vector<Cost> by_task;
        for (const std::size_t home : home_by_task_) {
            by_task.push_back(by_home[home]);
        }
        return by_task;
    }

  private:
    struct Home {
        CpuSet cpus;
        std::set<std::pair<int, int>> places;  // NUMA node and package
    };

    Home home_of(const CpuSet& cpus) const {
        Home home{cpus};
        for (const Core& core : topology_.cores) {
            if (!core.cpus.empty() && cpus.contains(*core.cpus.begin())) {
                home.places.emplace(core.numa, core.package);
            }
        }
        return home;
    }

    // On ACPI's scale, where 10 is a NUMA node's own memory.
    int latency(const Home& home, const Core& core) const {
        int least = 255;
        for (const auto& [numa, package] : home.places) {
            const auto measured = topology_.numa_latency.find({core.numa, numa});
            const int usual = core.numa == numa ? 10 : core.package == package ? 12 : 32;
            least = std::min(least, measured == topology_.numa_latency.end() ? usual : measured->second);
        }
        return least;
    }

    const node::Topology& topology_;
    std::vector<Home> homes_;
    std::vector<std::size_t> home_by_task_;
};

// The cheapest total leaves open which of the tasks with one place get its cores. Ranks wait for the slowest,
// so they take turns, from the nearest supplier on.
void share_fairly(const Matrix<Cost>& costs, Matrix<int>& taken) {
    std::map<std::vector<Cost>, std::vector<std::size_t>> rivals_by_price;
    for (std::size_t task = 0; task < costs.size(); ++task) {
        rivals_by_price[costs[task]].push_back(task);
    }
    for (const auto& [price, rivals] : rivals_by_price) {
        std::multimap<Cost, std::pair<std::size_t, int>> stock;  // the supplier, and its units
        std::vector<int> due(costs.size());
        std::vector<int> dealt(costs.size());
        for (std::size_t supplier = 0; supplier < price.size(); ++supplier) {
            int units = 0;
            for (const std::size_t task : rivals) {
                due[task] += taken[task][supplier];
                units += std::exchange(taken[task][supplier], 0);
            }
            stock.insert({price[supplier], {supplier, units}});
        }
        const auto fullness = [&](std::size_t task) {
            return due[task] == 0 ? 1.0 : 1.0 * dealt[task] / due[task];
        };
        for (const auto& [cost, supply] : stock) {
            for (int unit = 0; unit < supply.second; ++unit) {
                const std::size_t task = std::ranges::min(rivals, {}, fullness);
                ++dealt[task];
                ++taken[task][supply.first];
            }
        }
    }
}

// Hands out `units`, which all have `width` CPUs, and returns those left over. Units that cost every task the
// same form one supplier, which keeps the problem small and a task's cores next to each other.
std::vector<Core> deal(std::vector<Core> units, int width, const Prices& prices,
                       const std::vector<int>& shares, std::vector<CpuSet>& masks) {
    std::map<std::vector<Cost>, std::size_t> supplier_by_price;
    Matrix<Core> stocks;
    Matrix<Cost> costs(masks.size());
    for (Core& unit : units) {
        const auto [supplier, added] = supplier_by_price.emplace(prices.of(unit), stocks.size());
        if (added) {
            stocks.emplace_back();
            for (std::size_t task = 0; task < masks.size(); ++task) {
                costs[task].push_back(supplier->first[task]);
            }
        }
        stocks[supplier->second].push_back(std::move(unit));
    }
    std::vector<int> demands(masks.size());
    std::vector<int> supplies(stocks.size());
    std::ranges::transform(shares, masks, demands.begin(), [width](int share, const CpuSet& mask) {
        return (share - static_cast<int>(mask.size())) / width;
    });
    std::ranges::transform(stocks, supplies.begin(),
                           [](const auto& stock) { return static_cast<int>(stock.size()); });

    Matrix<int> taken = cheapest_transport(demands, supplies, costs);
    share_fairly(costs, taken);
    std::vector<Core> left;
    for (std::size_t supplier = 0; supplier < stocks.size(); ++supplier) {
        auto unit = stocks[supplier].begin();
        for (std::size_t task = 0; task < masks.size(); ++task) {
            for (int count = 0; count < taken[task][supplier]; ++count) {
                masks[task].merge((unit++)->cpus);
            }
        }
        left.insert(left.end(), unit, stocks[supplier].end());
    }
    return left;
}

// The widest cores go first; only what no task can take whole is split into single CPUs.
std::vector<CpuSet> deal_all(const std::vector<Core>& cores, const Prices& prices,
                             const std::vector<int>& shares) {
    std::map<int, std::vector<Core>, std::greater<>> by_width{{1, {}}};
    for (const Core& core : cores) {
        by_width[static_cast<int>(core.cpus.size())].push_back(core);
    }
    std::vector<CpuSet> masks(shares.size());
    for (auto& [width, units] : by_width) {
        for (const Core& core : deal(std::move(units), width, prices, shares, masks)) {
            for (const int cpu : core.cpus) {
                by_width[1].push_back({{cpu}, core.numa, core.package});
            }
        }
    }
    return masks;
}

int equal_share(const std::vector<Core>& cores, std::size_t cpus, std::size_t tasks) {
    const std::size_t width =
        std::ranges::max(cores, {}, [](const Core& core) { return core.cpus.size(); }).cpus.size();
    const std::size_t share = cpus / tasks;
    return static_cast<int>(share < width || tasks == 1 ? share : share - share % width);
}

// Lower is better: how many pieces the cores are in, then the distance, then how unevenly the tasks bear it.
std::tuple<int, Cost, int> badness(const std::vector<Core>& cores, const Prices& prices,
                                   const std::vector<CpuSet>& masks) {
    std::map<int, std::size_t> owners;
    for (std::size_t task = 0; task < masks.size(); ++task) {
        std::ranges::for_each(masks[task], [&](int cpu) { owners[cpu] = task; });
    }
    int pieces = 0;
    Cost distance = 0;
    std::vector<int> far_cpus(masks.size());
    for (const Core& core : cores) {
        const std::vector<Cost> costs = prices.of(core);
        std::set<std::size_t> sharers;
        for (const int cpu : core.cpus) {
            sharers.insert(owners[cpu]);
            distance += costs[owners[cpu]] / per_latency;
            far_cpus[owners[cpu]] += costs[owners[cpu]] > 0 ? 1 : 0;
        }
        pieces += static_cast<int>(sharers.size());
    }
    return {pieces, distance, std::ranges::max(far_cpus)};
}

}  // namespace

CpuSet Task::local_cpus() const {
    CpuSet local;
    for (const Device& device : devices) {
        local.insert(device.cpus.begin(), device.cpus.end());
    }
    return local;
}

int own_device_index(const std::vector<Task>& tasks, std::size_t task) {
    const std::vector<Device>& seen = tasks[task].devices;
    const auto earlier =
        std::ranges::count(tasks.begin(), tasks.begin() + static_cast<long>(task), seen, &Task::devices);
    return seen.empty() ? 0 : static_cast<int>(earlier % static_cast<long>(seen.size()));
}

std::vector<Task> with_own_devices(std::vector<Task> tasks) {
    std::map<Strings, std::vector<Task*>> by_list;
    for (Task& task : tasks) {
        Strings names(task.devices.size());
        std::ranges::transform(task.devices, names.begin(), &Device::name);
        by_list[names].push_back(&task);
    }
    for (const auto& [names, sharers] : by_list) {
        for (std::size_t turn = 0; sharers.size() > 1 && !names.empty() && turn < sharers.size(); ++turn) {
            sharers[turn]->devices = {sharers[turn]->devices[turn % names.size()]};
        }
    }
    return tasks;
}

Result<std::vector<Task>> plan(const node::Topology& topology, std::vector<Task> tasks) {
    CpuSet pool;
    std::vector<CpuSet> before;
    std::vector<int> shares;
    std::size_t held = 0;
    for (const Task& task : tasks) {
        pool.insert(task.cpus.begin(), task.cpus.end());
        before.push_back(task.cpus);
        shares.push_back(static_cast<int>(task.cpus.size()));
        held += task.cpus.size();
    }
    if (pool.size() < tasks.size()) {
        return failure(ErrorKind::invalid, "{} tasks cannot each have their own among {} CPUs", tasks.size(),
                       pool.size());
    }
    const std::vector<Core> cores = cores_within(topology, pool);
    const bool overlapping = held > pool.size();
    if (overlapping) {
        shares.assign(tasks.size(), equal_share(cores, pool.size(), tasks.size()));
    }
    const Prices prices(topology, tasks);
    std::vector<CpuSet> after = deal_all(cores, prices, shares);
    if (overlapping || badness(cores, prices, after) < badness(cores, prices, before)) {
        for (std::size_t task = 0; task < tasks.size(); ++task) {
            tasks[task].cpus = std::move(after[task]);
        }
    }
    return tasks;
}

}  // namespace torch_env::binding
