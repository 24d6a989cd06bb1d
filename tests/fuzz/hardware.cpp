// The parsers of what drivers, and the variables that filter their devices, say.
#include <nlohmann/json.hpp>

#include "devices/amd/amd.hpp"
#include "devices/nvidia/nvidia.hpp"
#include "node/accelerators.hpp"
#include "node/pci.hpp"
#include "node/visibility.hpp"
#include "slurm/allocation.hpp"
#include "target.hpp"

namespace torch_env::fuzz {
namespace {

const Target driver_files(
    "driver-files",
    [] {
        return Strings{
            "Model: \t A100\nGPU UUID: \t GPU-1\nBus Location: \t 0000:17:00.0\nDevice Minor: \t 0\n",
            "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.216.03  Fri\n",
            "simd_count 4\ngfx_target_version 90010\nlocation_id 5888\ndrm_render_minor 128\n",
            "Version=23.0.3\ncompatible_version=[V100R001C19]\n", "17:00.0 ---> 3\n"};
    },
    [](const std::string& input) {
        for (const char* file :
             {"proc/driver/nvidia/version", "proc/driver/nvidia/gpus/0000:17:00.0/information", "dev/kfd",
              "sys/class/kfd/kfd/topology/nodes/1/properties", "usr/local/Ascend/driver/version.info",
              "sys/bus/pci/devices/0000:17:00.0/devdrv_sysfs_bdf_to_devid", "dev/davinci0"}) {
            scratch().write(fmt::format("root/{}", file), input);
        }
        scratch().write("root/sys/bus/pci/devices/0000:17:00.0/vendor", "0x19e5\n");
        scratch().write("root/sys/bus/pci/devices/0000:17:00.0/device", "0xd802\n");
        scratch().write("root/sys/bus/pci/devices/0000:17:00.0/class", "0x120000\n");
        const node::Source source{.sysroot = scratch() / "root"};
        node::Topology topology;
        topology.devices = node::read_saved_bus(source, topology);
        node::find_accelerators(topology, source);
    });

const Target filters(
    "device-names",
    [] {
        return Strings{"1,0",
                       "GPU-5a17,MIG-GPU-5a17/1/0",
                       "00000000:3B:00.0",
                       "10.3.0",
                       "sm_90a",
                       "   Nodes=n[1-2] CPU_IDs=0 Mem=0 GRES=npu:2(IDX:0,2-3)\n"};
    },
    [](const std::string& input) {
        node::normal_address(input);
        devices::overridden_gfx(input);
        devices::nvidia_support("sm_80", input);
        static_cast<void>(slurm::parse_gres_indexes(input, "n1", "npu"));
        Environment job;
        for (const char* vendor : {"CUDA", "ROCR", "HIP", "ASCEND_RT"}) {
            job.set(fmt::format("{}_VISIBLE_DEVICES", vendor), input);
        }
        for (const Stack stack : {Stack::cuda, Stack::rocm, Stack::cann}) {
            const node::Inventory two{.stack = stack,
                                      .devices = {{.number = 0, .uuid = "GPU-5a17"}, {.number = 1}}};
            node::visible_devices(two, job);
        }
    });

}  // namespace
}  // namespace torch_env::fuzz
