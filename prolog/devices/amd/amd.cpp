// AMD's GPUs: the vendor, and its checks.
#include "devices/amd/amd.hpp"

#include <algorithm>

#include "devices/hooks.hpp"
#include "node/pci.hpp"

namespace torch_env::devices {
namespace {

constexpr int amd_pci_id = 0x1002;
constexpr int es1000 = 0x515e;  // an old servers' video chip
constexpr const char* gfx_override = "HSA_OVERRIDE_GFX_VERSION";

Findings check_gfx(const AmdFacts& facts) {
    Findings findings = check_architecture(amd_support, facts);
    for (Finding& finding : findings.found) {
        finding.fixes = build_fixes(facts, std::nullopt);
        if (facts.may_pose) {
            finding.basis = Basis::suspicion;
        }
    }
    return findings;
}
const Inspection of_gfx(driver_architecture, check_gfx);

// The variable for one GPU. ROCr numbers the nodes of the KFD topology, CPUs too, less the GPUs that it
// cannot open.
std::string own_override(const node::Accelerator& gpu, const node::Inventory& inventory) {
    const auto skipped = std::ranges::count_if(inventory.devices, [&](const node::Accelerator& other) {
        return other.kfd_node < gpu.kfd_node && !other.file.may_open();
    });
    return gpu.kfd_node ? fmt::format("{}_{}", gfx_override, *gpu.kfd_node - skipped) : gfx_override;
}

bool overrides_any_one(const Environment& environment) {
    return std::ranges::any_of(environment.variables(), [](const auto& variable) {
        return variable.first.starts_with(fmt::format("{}_", gfx_override));
    });
}

Result<Findings> judge_amd(const DriverFacts& driver, const TaskSurvey& /*survey*/) {
    const DeviceFacts& device = driver.device;
    const auto may_set = [&](const std::string& name) {
        return driver.torch != nullptr && device.may_set(name);
    };
    AmdFacts facts{driver, may_set(gfx_override)};
    for (node::Accelerator& gpu : facts.gpus) {
        const std::string own = own_override(gpu, device.inventory);
        if (const std::string forced =
                overridden_gfx(device.environment.find(own).value_or(device.environment.get(gfx_override)));
            !forced.empty()) {
            gpu.architecture = forced;
        }
        // Stored facts do not say which number the job's GPU will have.
        facts.may_pose =
            facts.may_pose || (gpu.kfd_node ? may_set(own) : overrides_any_one(device.environment));
    }
    return Inspection<AmdFacts>::run_all(facts);
}

// As hip_runtime_api.h declares them. hipError_t is of int's size.
std::optional<RuntimeAnswer> call_hip(void* library) {
    auto* const count = function_in<int(int*)>(library, "hipGetDeviceCount");  // starts the runtime too
    auto* const name_of = function_in<const char*(int)>(library, "hipGetErrorName");
    if (count == nullptr) {
        return std::nullopt;
    }
    RuntimeAnswer answer;
    const int code = count(&answer.devices);
    return code == 0 ? answer
                     : runtime_error("hipGetDeviceCount", code, name_of == nullptr ? nullptr : name_of(code));
}

// To torch, HIP and RCCL go by NVIDIA's names.
constexpr TaskHooks amd_hooks{
    .judge = judge_amd,
    .runtime_library = "libamdhip64.so",
    .call_runtime = call_hip,
    .torch_device = "cuda",
    .collectives = "nccl",
    .interface_variable = "NCCL_SOCKET_IFNAME",
};

const Toolkit rocm_toolkit({
    .stack = Stack::rocm,
    .title = "ROCm",
    .releases = "%d%d?%.%d%d? %d%d?%.%d%d?%.%d%d?",
    .modules = "rocm amd-mixed",
    .runtime_library = "libamdhip64.so",
    .release_files = ".info/version",
    .version_key = "hip",
    .built_with =
        [](const TorchVersion& values) { return values.at(values.contains("rocm") ? "rocm" : "hip"); },
    .torch_libraries = "libtorch_hip.so libc10_hip.so",
    .architectures_variable = "PYTORCH_ROCM_ARCH",
});

// It has no driver_library: ROCm's wheels bring the whole of its user space.
const node::Vendor amd({
    .stack = Stack::rocm,
    .name = "amd",
    .noun = "AMD GPU",
    .variables = "ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL",
    .container_switch = "rocm",
    .driver_file = "/dev/kfd",
    .log_command = "dmesg | grep amdgpu",
    .pci_id = amd_pci_id,
    .is_accelerator =
        [](const node::PciDevice& device) {
            return device.vendor_id == amd_pci_id && node::has_gpu_class(device) &&
                   device.device_id != es1000;
        },
    .read_inventory = read_amd,
    // HIP counts within what ROCr left, and reads CUDA's variable only if its own is not set.
    .filters =
        [](const Environment& environment) {
            return Strings{"ROCR_VISIBLE_DEVICES", environment.has("HIP_VISIBLE_DEVICES")
                                                       ? "HIP_VISIBLE_DEVICES"
                                                       : "CUDA_VISIBLE_DEVICES"};
        },
    .select = [](const std::string& value,
                 const node::Devices& gpus) { return node::select_gpus(value, gpus, node::Dialect::rocm); },
    .hooks = &amd_hooks,
});

}  // namespace

std::string gfx_name(unsigned major, unsigned minor, unsigned step) {
    return fmt::format("gfx{}{:x}{:x}", major, minor, step);
}

std::string overridden_gfx(const std::string& version) {
    const Version parts = Version::of(trim(version));
    return parts.parts.size() == 3 ? gfx_name(parts.part(0), parts.part(1), parts.part(2)) : "";
}

Support amd_support(const std::string& gpu, const std::string& target) {
    if (target.substr(0, target.find(':')) == gpu) {
        return Support::native;
    }
    return contains(target, "generic") || contains(target, "spirv") ? Support::unknown : Support::none;
}

}  // namespace torch_env::devices
