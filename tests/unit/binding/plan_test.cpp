// The plan against optima found by other methods: a matching of single CPUs, and trying every assignment.
#include "binding/plan.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

#include "binding/map.hpp"
#include "binding/threads.hpp"
#include "core/files.hpp"
#include "support/catch.hpp"

namespace torch_env::binding {
namespace {

using node::Topology;
using Tasks = std::vector<Task>;

struct Shape {
    const char* name;
    int packages;
    int numa_per_package;
    int cores_per_numa;
    int threads;
    bool adjacent_threads;  // else a core's threads are numbered a whole machine apart
    int cores_per_device;
    std::vector<int> first_core_of_device;  // in bus order
};

const std::vector<Shape> shapes = {
    {"four GPUs on each socket", 2, 1, 24, 2, false, 24, {0, 0, 0, 0, 24, 24, 24, 24}},
    {"a GPU on half of the NUMA nodes", 2, 4, 16, 2, false, 16, {16, 32, 96, 112}},
    {"four threads a core", 2, 1, 20, 4, true, 20, {0, 0, 20, 20}},
    {"a die on each L3, shuffled", 1, 4, 16, 2, false, 8, {48, 56, 16, 24, 0, 8, 32, 40}},
    {"NPUs in pairs, no SMT", 4, 2, 24, 1, true, 24, {144, 144, 96, 96, 0, 0, 48, 48}},
    {"every GPU on one socket", 2, 1, 16, 2, false, 16, {16, 16, 16, 16}},
};

Topology make(const Shape& shape) {
    Topology topology;
    const int cores = shape.packages * shape.numa_per_package * shape.cores_per_numa;
    for (int core = 0; core < cores; ++core) {
        const int numa = core / shape.cores_per_numa;
        topology.cores.push_back({{}, numa, numa / shape.numa_per_package});
        for (int thread = 0; thread < shape.threads; ++thread) {
            topology.cores.back().cpus.insert(shape.adjacent_threads ? core * shape.threads + thread
                                                                     : thread * cores + core);
        }
    }
    for (const int first : shape.first_core_of_device) {
        node::PciDevice device{.address = fmt::format("device{}", topology.devices.size())};
        for (int core = first; core < first + shape.cores_per_device; ++core) {
            device.cpus.merge(CpuSet(topology.cores[core].cpus));
        }
        topology.devices.push_back(device);
    }
    return topology;
}

CpuSet cpus(std::string_view list) {
    return node::parse_cpu_list(list).value();
}

Device device(const Topology& topology, std::size_t index) {
    return {topology.devices.at(index).address, topology.devices.at(index).cpus};
}

Tasks sharing(const Topology& topology, const CpuSet& pool, std::size_t count) {
    Task task{pool};
    for (std::size_t index = 0; index < topology.devices.size(); ++index) {
        task.devices.push_back(device(topology, index));
    }
    return with_own_devices(Tasks(count, task));
}

int local_cpus(const Tasks& tasks) {
    return std::accumulate(tasks.begin(), tasks.end(), 0, [](int sum, const Task& task) {
        return sum + static_cast<int>(node::intersection(task.cpus, task.local_cpus()).size());
    });
}

// Kuhn's matching of each task's CPU slots to the CPUs near its device. It may split cores, so nothing beats
// it.
int most_local_cpus(const Tasks& tasks, const CpuSet& pool) {
    std::vector<CpuSet> wanted;
    for (const Task& task : tasks) {
        wanted.push_back(node::intersection(task.local_cpus(), pool));
    }
    std::map<int, std::size_t> owners;
    std::set<std::size_t> visited;
    const std::function<bool(std::size_t)> gain_one = [&](std::size_t task) {
        const auto is_free = [&](int cpu) { return !owners.contains(cpu); };
        const auto is_given_up = [&](int cpu) {
            return !visited.contains(owners[cpu]) && gain_one(owners[cpu]);
        };
        visited.insert(task);
        auto cpu = std::ranges::find_if(wanted[task], is_free);
        cpu = cpu == wanted[task].end() ? std::ranges::find_if(wanted[task], is_given_up) : cpu;
        return cpu != wanted[task].end() && (owners[*cpu] = task, true);
    };
    for (std::size_t task = 0; task < tasks.size(); ++task) {
        for (std::size_t slot = 0; slot < tasks[task].cpus.size() && (visited.clear(), gain_one(task));
             ++slot) {
        }
    }
    return static_cast<int>(owners.size());
}

// Returns the plan, having checked all that is promised of one.
Tasks check_plan(const Topology& topology, const Tasks& before, bool in_whole_cores = true) {
    Tasks after = plan(topology, before).value();
    CpuSet pool;
    CpuSet used;
    std::size_t held = 0;
    std::size_t given = 0;
    int core_count = 0;
    for (std::size_t task = 0; task < before.size(); ++task) {
        pool.merge(CpuSet(before[task].cpus));
        used.merge(CpuSet(after[task].cpus));
        held += before[task].cpus.size();
        given += after[task].cpus.size();
        core_count += topology.count_cores(after[task].cpus);
    }
    const auto size = [](const Task& task) { return task.cpus.size(); };
    CHECK(given == used.size());
    CHECK(std::ranges::includes(pool, used));
    if (held == pool.size()) {
        CHECK(std::ranges::equal(before, after, {}, size, size));
    } else {
        CHECK(std::ranges::count(after, size(after.front()), size) == std::ssize(after));
        CHECK(topology.count_cores(pool) - topology.count_cores(used) < std::ssize(after));
    }
    if (in_whole_cores) {
        CHECK(core_count == topology.count_cores(used));
        CHECK(local_cpus(after) == most_local_cpus(after, pool));
    }
    return after;
}

// As Slurm leaves them: some of the node's cores, dealt out in order, with no regard for the devices.
Tasks random_step(const Topology& topology, std::mt19937& random) {
    std::vector<node::Core> cores;
    const std::size_t count = 1 + random() % topology.cores.size();
    std::ranges::sample(topology.cores, std::back_inserter(cores), static_cast<long>(count), random);
    Tasks tasks(1 + random() % std::min(count, 2 * topology.devices.size()));
    const bool even = random() % 2 == 0;
    for (std::size_t core = 0; core < count; ++core) {
        tasks[even || core < tasks.size() ? core % tasks.size() : random() % tasks.size()].cpus.merge(
            cores[core].cpus);
    }
    for (Task& task : tasks) {
        for (auto devices = random() % 8 == 0 ? 2 : 1; devices > 0; --devices) {
            task.devices.push_back(device(topology, random() % topology.devices.size()));
        }
    }
    return tasks;
}

void check_every_way(const Topology& topology) {
    for (std::size_t count = 1; count <= std::min(2 * topology.devices.size(), topology.cores.size());
         ++count) {
        CAPTURE(count);
        check_plan(topology, sharing(topology, topology.cpus(), count));
    }
    for (unsigned seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        check_plan(topology, random_step(topology, random));
    }
}

TEST_CASE("the plan has the most local CPUs possible, on whole and on partial nodes", "[binding]") {
    for (const Shape& shape : shapes) {
        CAPTURE(shape.name);
        check_every_way(make(shape));
    }
}

// Hidden, since Catch2 2 cannot skip. ctest runs it alone, and reports a skip where there is no folder.
TEST_CASE("the plan is optimal on real machines' topologies", "[.][topologies]") {
    const std::string checkout = parent_path(real_path(shared_file("lua")).value());
    const std::string folder = Environment::of_this_process()
                                   .find("TORCH_ENV_TOPOLOGIES")
                                   .value_or(checkout + "/../shared/topologies");
    const auto entries = list_directory(folder);
    if (!entries) {
        FAIL("skipped: TORCH_ENV_TOPOLOGIES names no folder of hwloc XML files");
    }
    int with_devices = 0;
    for (const DirectoryEntry& entry : *entries) {
        CAPTURE(entry.name);
        if (entry.name.ends_with(".xml")) {
            const auto topology = node::load_topology({join_path(folder, entry.name)});
            REQUIRE(topology);
            if (!topology->devices.empty()) {
                check_every_way(*topology);
                ++with_devices;
            }
        }
    }
    CHECK(with_devices > 0);
}

TEST_CASE("no other assignment of the cores is nearer", "[binding]") {
    Topology topology = make({"", 2, 2, 2, 1, true, 1, {0, 2, 3, 6}});
    const int latency[4][4] = {{10, 12, 30, 40}, {12, 10, 21, 33}, {30, 21, 10, 12}, {40, 33, 12, 10}};
    for (int pair = 0; pair < 16; ++pair) {
        topology.numa_latency[{pair / 4, pair % 4}] = latency[pair / 4][pair % 4];
    }
    for (unsigned seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        const Tasks after = check_plan(topology, random_step(topology, random));
        std::vector<int> pool;
        std::vector<std::size_t> owners;
        std::vector<std::array<int, 8>> costs(after.size());
        for (std::size_t task = 0; task < after.size(); ++task) {
            pool.insert(pool.end(), after[task].cpus.begin(), after[task].cpus.end());
            owners.resize(pool.size(), task);
            costs[task].fill(2000);
            for (const int home : after[task].local_cpus()) {
                for (int cpu = 0; cpu < 8; ++cpu) {
                    costs[task][cpu] =
                        std::min(costs[task][cpu], cpu == home ? 0 : 1000 + latency[cpu / 2][home / 2]);
                }
            }
        }
        const auto cost = [&] {
            return std::inner_product(pool.begin(), pool.end(), owners.begin(), 0, std::plus(),
                                      [&](int cpu, std::size_t task) { return costs[task][cpu]; });
        };
        const int planned = cost();
        int least = planned;
        while (std::ranges::next_permutation(owners).found) {
            least = std::min(least, cost());
        }
        CHECK(planned == least);
    }
}

TEST_CASE("a task gives way to one that has no other local cores", "[binding]") {
    const Topology topology = make({"", 2, 1, 2, 1, true, 2, {0, 2}});
    const Tasks after = check_plan(topology, {{cpus("0-1"), {device(topology, 0), device(topology, 1)}},
                                              {cpus("2-3"), {device(topology, 0)}}});
    CHECK(after[1].cpus == cpus("0-1"));
}

TEST_CASE("tasks whose devices share a place share its cores evenly", "[binding]") {
    const Topology topology = make({"", 2, 1, 4, 1, true, 4, {4, 4}});
    const Tasks after =
        check_plan(topology, {{cpus("0-3"), {device(topology, 0)}}, {cpus("4-7"), {device(topology, 1)}}});
    CHECK(after[0].cpus == cpus("0-1,4-5"));
    CHECK(after[1].cpus == cpus("2-3,6-7"));
}

TEST_CASE("cores are split only where the tasks' sizes force it", "[binding]") {
    const Topology topology = make({"", 2, 1, 4, 2, false, 4, {4, 0}});
    const auto two_tasks = [&](const char* first, const char* second) {
        return Tasks{{cpus(first), {device(topology, 0)}}, {cpus(second), {device(topology, 1)}}};
    };
    SECTION("threads that Slurm dealt out singly are put together") {
        const Tasks after = check_plan(topology, two_tasks("0,4", "8,12"));
        CHECK(after[0].cpus == cpus("4,12"));
    }
    SECTION("odd sizes share one core") {
        const Tasks after = check_plan(topology, two_tasks("0-1,8", "4,9,12"), false);
        CHECK(topology.count_cores(after[0].cpus) + topology.count_cores(after[1].cpus) == 4);
        CHECK(local_cpus(after) == 5);
    }
    SECTION("one thread of each core, as with --hint=nomultithread") {
        CHECK(check_plan(topology, two_tasks("0-3", "4-7"))[0].cpus == cpus("4-7"));
    }
    SECTION("more tasks than cores") {
        CHECK(local_cpus(check_plan(topology, sharing(topology, topology.cpus(), 16), false)) == 16);
    }
    SECTION("masks that are already the best stay") {
        CHECK(check_plan(topology, two_tasks("7,15", "2,10"))[0].cpus == cpus("7,15"));
    }
    SECTION("CPUs that the topology lacks are still dealt out") {
        CHECK(check_plan(topology, two_tasks("0,100", "4,101"))[0].cpus.contains(4));
    }
    SECTION("more tasks than CPUs") {
        CHECK(plan(topology, sharing(topology, cpus("0-1"), 3)).error().message ==
              "3 tasks cannot each have their own among 2 CPUs");
    }
}

TEST_CASE("tasks that see the same devices take them in turn", "[binding]") {
    const Device a{"a"};
    const Device b{"b"};
    const Device c{"c"};
    const Tasks seen = {{{}, {a, b}}, {{}, {c}}, {{}, {a, b}}, {{}, {a, b}}, {{}, {b, c}}, {}};
    const Tasks own = with_own_devices(seen);
    const std::vector<std::vector<Device>> expected = {{a}, {c}, {b}, {a}, {b, c}, {}};
    CHECK(std::ranges::equal(own, expected, {}, &Task::devices));
    CHECK(own_device_index(seen, 1) == 0);
    CHECK(own_device_index(seen, 2) == 1);
    CHECK(own_device_index(seen, 3) == 0);
}

TEST_CASE("the map shows each core's task", "[binding]") {
    const Topology topology = make({"", 2, 1, 4, 2, false, 4, {4, 0}});
    CHECK(draw_map(topology, plan(topology, sharing(topology, cpus("0-5,8-13"), 2)).value()) ==
          "package  NUMA  cores, by task (. unused, + shared)\n"
          "0        0     0111\n"
          "1        1     00..\n"
          "\n"
          "task  CPUs           local  devices\n"
          "0     0,4-5,8,12-13  4/6    device0\n"
          "1     1-3,9-11       6/6    device1\n");
}

TEST_CASE("a task gets a thread for each core of its own", "[binding]") {
    const Topology topology = make({"", 2, 1, 4, 2, false, 4, {}});
    const Task whole{topology.cpus()};
    CHECK_FALSE(thread_count(topology, whole.cpus, {whole}, {.cpus_on_node = 8}));
    CHECK(thread_count(topology, whole.cpus, {whole, whole}, {.local_tasks = 2}) == 4);
    CHECK_FALSE(thread_count(topology, whole.cpus, {whole}, {.cpus_per_task = 3}));
    CHECK(thread_count(topology, whole.cpus, {whole}, {.cpus_on_node = 2}) == 2);
    CHECK_FALSE(thread_count(topology, whole.cpus, {}, {.local_tasks = 2}));
}

}  // namespace
}  // namespace torch_env::binding
