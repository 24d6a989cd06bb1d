// What can be judged from values alone. tests/cluster/test_devices.py covers the drivers' files.
#include <nlohmann/json.hpp>

#include "devices/amd/amd.hpp"
#include "devices/hooks.hpp"
#include "devices/nvidia/nvidia.hpp"
#include "node/pci.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::node {
namespace {

using devices::Support;

Environment environment_of(const std::string& variables) {
    return Environment::from_entries(split(variables, ';'));
}

// One letter for each device: usable, confined by the cgroup, denied by its mode, missing.
Inventory inventory_of(Stack stack, const std::string& states) {
    Inventory inventory{stack, {Driver::State::loaded}};
    for (const char state : states) {
        const int index = static_cast<int>(inventory.devices.size());
        const Access access = state == 'u'   ? Access::granted
                              : state == 'c' ? Access::confined
                              : state == 'd' ? Access::denied
                                             : Access::missing;
        inventory.devices.push_back({std::to_string(index),
                                     1,
                                     {},
                                     index,
                                     {fmt::format("/dev/d{}", index), access},
                                     "",
                                     fmt::format("GPU-a{}ff", index)});
        inventory.on_bus.push_back({std::to_string(index)});
    }
    return inventory;
}

std::string addresses(const Visibility& visibility) {
    std::string all = visibility.exact ? "" : "~";
    for (const Accelerator& device : visibility.visible) {
        all += device.address;
    }
    return all;
}

TEST_CASE("each runtime's filter is read as that runtime reads it", "[node]") {
    const auto [stack, states, variables, expected] =
        GENERATE(table<Stack, std::string, std::string, std::string>({
            {Stack::cuda, "uuuu", "", "0123"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=", ""},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=NoDevFiles", ""},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=3, 1", "31"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=0,2,-1,1", "02"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=1gpu2,9,0", "1"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=1,1", ""},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=0,", "0"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=GPU-a2,GPU-a0ff", "20"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=GPU-a2,2,GPU-a2", "2"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=1,GPU-a1,1", "1"},
            {Stack::cuda, "uuuu", "CUDA_VISIBLE_DEVICES=GPU-a", ""},
            {Stack::cuda, "ccuc", "CUDA_VISIBLE_DEVICES=0", "2"},
            {Stack::cuda, "ccuc", "CUDA_VISIBLE_DEVICES=2", ""},
            {Stack::cuda, "ccuc", "CUDA_VISIBLE_DEVICES=GPU-a1", ""},
            {Stack::cuda, "ccuc", "CUDA_VISIBLE_DEVICES=MIG-0f1e", "~2"},
            {Stack::cuda, "uu", "ROCR_VISIBLE_DEVICES=;HIP_VISIBLE_DEVICES=", "01"},
            {Stack::rocm, "uuuu", "ROCR_VISIBLE_DEVICES=2,3;HIP_VISIBLE_DEVICES=1", "3"},
            {Stack::rocm, "uuuu", "ROCR_VISIBLE_DEVICES=1;CUDA_VISIBLE_DEVICES=1", ""},
            {Stack::rocm, "uuuu", "HIP_VISIBLE_DEVICES=1;CUDA_VISIBLE_DEVICES=9", "1"},
            {Stack::rocm, "uuuu", "ROCR_VISIBLE_DEVICES=1,1,2", "1"},
            {Stack::cann, "uuuu", "ASCEND_RT_VISIBLE_DEVICES=1,3,7", "13"},
            {Stack::cann, "uuuu", "ASCEND_RT_VISIBLE_DEVICES=3,1", ""},
            {Stack::cann, "uuuu", "ASCEND_RT_VISIBLE_DEVICES=1-3", "1"},
            {Stack::cann, "uuuu", "ASCEND_VISIBLE_DEVICES=;CUDA_VISIBLE_DEVICES=", "0123"},
        }));
    CAPTURE(states, variables);
    CHECK(addresses(visible_devices(inventory_of(stack, states), environment_of(variables))) == expected);
}

TEST_CASE("what only the driver can resolve is not taken for certain", "[node]") {
    Inventory inventory = inventory_of(Stack::cuda, "uu");
    inventory.devices[1].device_id = 2;
    inventory.devices[1].uuid = "";
    const auto seen = [&](const char* variables) {
        return addresses(visible_devices(inventory, environment_of(variables)));
    };
    CHECK(seen("CUDA_VISIBLE_DEVICES=1") == "~1");
    CHECK(seen("CUDA_VISIBLE_DEVICES=1;CUDA_DEVICE_ORDER=PCI_BUS_ID") == "1");
    CHECK(seen("CUDA_VISIBLE_DEVICES=GPU-b") == "~0");
}

TEST_CASE("the causes are told apart under a device cgroup", "[node]") {
    const auto [states, variables, expected] = GENERATE(table<std::string, std::string, std::string>({
        {"ccuc", "SLURM_STEP_GPUS=2;CUDA_VISIBLE_DEVICES=0", ""},
        {"ccuc", "SLURM_SHARDS_ON_NODE=1;CUDA_VISIBLE_DEVICES=0", ""},
        {"uc", "SLURM_STEP_GPUS=9;CUDA_VISIBLE_DEVICES=MIG-0f", ""},
        {"uuuu", "", ""},
        {"cccc", "", "refuse device.not-requested"},
        {"cccc", "SLURM_JOB_GPUS=0", "warn device.none-in-step"},
        {"cccc", "SLURM_STEP_GPUS=2;CUDA_VISIBLE_DEVICES=0", "refuse device.not-permitted"},
        {"ccuc", "SLURM_STEP_GPUS=2;CUDA_VISIBLE_DEVICES=2", "refuse device.hidden"},
        {"ccc", "SLURM_STEP_GPUS=3;CUDA_VISIBLE_DEVICES=0", "refuse device.lost"},
        {"uuu", "SLURM_STEP_GPUS=3;CUDA_VISIBLE_DEVICES=3", "refuse device.lost"},
        {"ccmc", "SLURM_STEP_GPUS=2;CUDA_VISIBLE_DEVICES=0", "refuse device.lost"},
        {"ccu", "SLURM_STEP_GPUS=2,3;CUDA_VISIBLE_DEVICES=0,1", "warn device.lost"},
        {"uuuu", "SLURM_STEP_GPUS=2;CUDA_VISIBLE_DEVICES=0", "warn device.outside-allocation"},
        {"uuuu", "SLURM_STEP_GPUS=2;CUDA_VISIBLE_DEVICES=GPU-a2", ""},
        {"uuuu", "SLURM_STEP_GPUS=2;SLURM_GPUS_ON_NODE=2;CUDA_VISIBLE_DEVICES=2,3", ""},
        {"uccc", "SLURM_STEP_GPUS=0;SLURM_GPUS_ON_NODE=2;SLURM_STEP_TASKS_PER_NODE=2", ""},
        {"uccc", "SLURM_STEP_GPUS=0;SLURM_GPUS_ON_NODE=2;SLURM_STEP_TASKS_PER_NODE=2;MASTER_ADDR=n",
         "warn device.peers-confined"},
        {"uccc", "SLURM_STEP_GPUS=0;SLURM_GPUS_ON_NODE=1;SLURM_STEP_TASKS_PER_NODE=2;MASTER_ADDR=n",
         "warn device.too-few"},
        {"cucc", "SLURM_STEP_GPUS=1;SLURM_GPUS_ON_NODE=2;SLURM_LOCALID=1", "advise device.local-rank"},
        {"uc", "SLURM_STEP_GPUS=0,1;CUDA_VISIBLE_DEVICES=MIG-0f,MIG-1f;MASTER_ADDR=n",
         "warn device.mig-slices"},
    }));
    CAPTURE(states, variables);
    const Environment environment = environment_of("SLURM_JOB_ID=1;SLURM_STEP_ID=0;" + variables);
    const Accelerators all{.inventories = {inventory_of(Stack::cuda, states)}, .complete = true};
    Strings said;
    for (const Finding& finding : devices::check_devices({all,
                                                          all.of(Stack::cuda),
                                                          visible_devices(all.of(Stack::cuda), environment),
                                                          slurm::read_task(environment),
                                                          environment,
                                                          {},
                                                          false,
                                                          environment.has("MASTER_ADDR")})
                                      .found) {
        said.push_back(fmt::format("{}{}",
                                   finding.basis == Basis::policy   ? "refuse "
                                   : finding.basis == Basis::advice ? "advise "
                                                                    : "warn ",
                                   finding.id));
        CHECK_FALSE(finding.fixes.empty());
    }
    CHECK(join(said, ", ") == expected);
}

TEST_CASE("every stack but the CPU has one whole vendor", "[node]") {
    REQUIRE(all_vendors().size() == all_toolkits().size());
    for (std::size_t index = 0; index < all_vendors().size(); ++index) {
        const Vendor& vendor = *all_vendors()[index];
        CAPTURE(vendor.name);
        CHECK(vendor.stack == all_toolkits()[index]->stack);
        CHECK(toolkit_of(vendor.stack).version_key.empty() != toolkit_of(vendor.stack).companion.empty());
        REQUIRE((vendor.is_accelerator && vendor.read_inventory && vendor.filters && vendor.select &&
                 vendor.hooks));
        CHECK(vendor.hooks->judge != nullptr);
        CHECK(vendor.has_slurm_plugin == (vendor.hooks->find_grant == nullptr));
        for (const std::string& filter : vendor.filters({})) {
            CHECK(is_one_of(filter, vendor.variables));
        }
    }
}

TEST_CASE("a driver too old for a script's own Python is not reported again for its profile", "[node]") {
    const Finding of_profile{devices::driver_too_old};
    const Finding of_python{.id = devices::driver_too_old, .cause = {.package = "torch"}};
    const auto left = [](Findings findings, const Findings& earlier) {
        drop_explained(findings, earlier);
        return findings.found.size();
    };
    CHECK(left({{of_profile}}, {}) == 1);
    CHECK(left({{of_python}}, {}) == 1);
    CHECK(left({{of_profile}}, {{of_python}}) == 0);
}

TEST_CASE("only accelerators are taken for accelerators", "[node]") {
    const auto kind = [](int vendor, int device, int pci_class) {
        const Accelerators all = find_accelerators({.devices = {{"0000:17:00.0", vendor, device, pci_class}}},
                                                   {.topology_file = "saved"});
        std::string kinds = all.unknown.empty() ? "" : "unknown";
        for (const Inventory* inventory : all.present()) {
            kinds += inventory->vendor().name;
        }
        return kinds;
    };
    CHECK(kind(0x10de, 0x2684, 0x0300) == "nvidia");
    CHECK(kind(0x1002, 0x74a0, 0x1200) == "amd");
    CHECK(kind(0x19e5, 0xd802, 0x1200) == "ascend");
    CHECK(kind(0x1da3, 0x1020, 0x1200) == "unknown");
    CHECK(kind(0x8086, 0x56a0, 0x0300) == "unknown");
    CHECK(kind(0x10de, 0x22a3, 0x0680).empty());  // NVSwitch
    CHECK(kind(0x19e5, 0xa250, 0x1200).empty());  // Kunpeng's compression engine
    CHECK(kind(0x19e5, 0x1711, 0x0300).empty());
    CHECK(kind(0x1a03, 0x2000, 0x0300).empty());
    CHECK(kind(0x1002, 0x515e, 0x0300).empty());
}

TEST_CASE("a build runs on a GPU by the vendors' rules", "[node]") {
    const auto support = [](const char* gpu, const char* build) {
        return devices::support_for(contains(gpu, "gfx") ? devices::amd_support : devices::nvidia_support,
                                    gpu, split(build, ' '));
    };
    CHECK(support("sm_89", "sm_80 sm_86 sm_90") == Support::native);
    CHECK(support("sm_80", "sm_75 sm_86 compute_86") == Support::none);
    CHECK(support("sm_120", "sm_80 sm_90 sm_100") == Support::none);
    CHECK(support("sm_120", "sm_90 compute_90") == Support::by_ptx);
    CHECK(support("sm_120", "sm_90a compute_90a compute_100f") == Support::none);
    CHECK(support("sm_103", "sm_100a") == Support::none);
    CHECK(support("sm_103", "sm_100f") == Support::native);
    CHECK(support("gfx90a", "gfx908 gfx90a:xnack-") == Support::native);
    CHECK(support("gfx902", "gfx900 gfx906") == Support::none);
    CHECK(support("gfx1031", "gfx10-3-generic") == Support::unknown);
    CHECK(support("", "sm_80") == Support::unknown);
    CHECK(devices::overridden_gfx("9.0.10") == "gfx90a");
    CHECK(devices::overridden_gfx("gfx90a").empty());
}

TEST_CASE("the tables give a GPU's architecture and a toolkit's driver", "[node]") {
    Lua lua;
    const devices::NvidiaTables tables = devices::read_nvidia_tables(lua).value();
    CHECK(tables.architecture(0x1db1) == "sm_70");
    CHECK(tables.architecture(0x102d) == "sm_37");
    CHECK(tables.architecture(0x2335) == "sm_90");
    CHECK(tables.architecture(0x7fff).empty());
    CHECK(tables.oldest_driver({{12, 8}}) == "525");
    CHECK(tables.oldest_driver({{11, 0}}) == "450.51.05");
    CHECK(tables.oldest_driver({{10, 2}}) == "440.33");
    CHECK(tables.oldest_driver({{99, 0}}).empty());

    REQUIRE(
        lua.call("torch_env.tables", "extend", Json::parse(R"(["nvidia", {"chips": [{"first": "x"}]}])")));
    CHECK(contains(devices::read_nvidia_tables(lua).error().message,
                   "the table nvidia has an entry of the wrong form"));
}

TEST_CASE("nvidia-smi is asked under a deadline", "[node]") {
    const test::TempDir folder;
    const Environment environment = environment_of("PATH=" + folder.path());
    folder.write("nvidia-smi", "#!/bin/sh\necho '00000000:3B:00.0, 12.1'; echo '00000000:5E:00.0, [N/A]'\n",
                 0755);
    const auto ask_nvidia_smi = vendor_of(Stack::cuda).ask_architectures;
    Devices gpus{{"0000:3b:00.0"}, {"0000:5e:00.0"}};
    REQUIRE(ask_nvidia_smi(gpus, environment, Deadline::in(std::chrono::minutes(1))));
    CHECK(gpus[0].architecture == "sm_121");
    CHECK(gpus[1].architecture.empty());
    folder.write("nvidia-smi", "#!/bin/sh\nexec /bin/sleep 600\n", 0755);
    CHECK(ask_nvidia_smi(gpus, environment, Deadline::in(std::chrono::milliseconds(50))).error().kind ==
          ErrorKind::timeout);
}

TEST_CASE("CPU lists are read and written as the kernel does", "[node]") {
    CHECK(cpu_list(parse_cpu_list(" 8,0-2,3,10-11\n").value()) == "0-3,8,10-11");
    CHECK(cpu_list(parse_cpu_list("010,3-3,8191").value()) == "3,10,8191");
    CHECK(cpu_list({}).empty());
    CHECK(cpu_mask({}) == "0x0");
    CHECK(cpu_mask({128}) == "0x1" + std::string(32, '0'));
    CHECK(cpu_mask({0, 1, 3, 68}) == "0x10000000000000000B");
    for (const char* bad : {"a", "3-1", "-1", "1-2-3", "0-99999999999", "0x3", "0-", "8192"}) {
        CHECK_FALSE(parse_cpu_list(bad));
    }
}

TEST_CASE("this machine's topology survives the trip to another task", "[node]") {
    Topology topology = load_topology({}).value();
    CHECK(std::ranges::includes(topology.cpus(), current_cpus().value()));
    topology.devices.push_back({"0000:17:00.0", 0x10de, 0x20b0, 0x0302, {0, 5}});
    topology.numa_latency[{0, 8}] = 40;
    CHECK(topology_from_json(Json::parse(topology_to_json(topology).dump())).value() == topology);
    CHECK_FALSE(topology_from_json(Json()));
}

}  // namespace
}  // namespace torch_env::node
