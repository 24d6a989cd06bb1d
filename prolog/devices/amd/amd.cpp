// AMD's GPUs: the vendor, and its checks.
#include "devices/amd/amd.hpp"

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

Result<Findings> judge_amd(const DriverFacts& driver, const TaskSurvey& /*survey*/) {
    AmdFacts facts{driver, driver.torch != nullptr && driver.device.may_set(gfx_override)};
    if (const std::string forced = overridden_gfx(driver.device.environment.get(gfx_override));
        !forced.empty()) {
        for (node::Accelerator& gpu : facts.gpus) {
            gpu.architecture = forced;
        }
    }
    return Inspection<AmdFacts>::run_all(facts);
}

constexpr TaskHooks amd_hooks{.judge = judge_amd};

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
    .select =
        [](const std::string& value, const node::Devices& gpus) {
            return node::select_gpus(value, gpus, node::Repeat::ends_list);
        },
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
