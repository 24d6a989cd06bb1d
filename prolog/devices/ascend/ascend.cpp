// Huawei's NPUs: the vendor, and the gathering of what its checks judge.
#include "devices/ascend/ascend.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "devices/hooks.hpp"
#include "node/kernel_files.hpp"
#include "node/pci.hpp"
#include "node/tables.hpp"

namespace torch_env::devices {
namespace {

constexpr int huawei = 0x19e5;

// The class does not settle it: Kunpeng CPUs have a compression engine of the NPUs' vendor and class.
bool is_ascend(const node::PciDevice& device) {
    const bool rebranded =
        device.vendor_id == 0x203f || device.vendor_id == 0x20c6 || device.vendor_id == 0x20e9;
    return (device.vendor_id == huawei || rebranded) && device.device_id >> 12 == 0xd &&
           node::has_processor_class(device);
}

node::Selection select_npus(const std::string& value, const node::Devices& devices) {
    node::Selection selection{.why = "it must be digits and commas"};
    for (const std::string& entry : split(value.substr(0, value.find_first_not_of("0123456789,")), ',')) {
        const auto position = node::by_index(entry, devices);
        if (!position) {
            selection.why = position.error().message;
            break;
        }
        if (!selection.positions.empty() && *position <= selection.positions.back()) {
            return {.why = "its numbers must be in ascending order"};
        }
        selection.positions.push_back(*position);
    }
    return selection;
}

Result<AscendTables> read_ascend_tables(Lua& lua) {
    return node::read_tables(lua, "ascend", [](const Json& data) {
        AscendTables tables{.needs_cpu_torch_from = node::version_in(data.at("needs_cpu_torch_from")),
                            .last_without_numpy2 = node::version_in(data.at("last_without_numpy2"))};
        data.at("torch_npu").get_to(tables.torch_npu_by_cann);
        data.at("compiler_packages").get_to(tables.compiler_packages);
        return tables;
    });
}

Cann read_cann(const Environment& environment) {
    Cann cann{.home = environment.find("ASCEND_HOME_PATH").value_or(environment.get("ASCEND_TOOLKIT_HOME"))};
    if (environment.has("ASCEND_HOME_PATH")) {
        for (const char* variable : {"ASCEND_OPP_PATH", "ASCEND_HOME_PATH"}) {
            if (!exists(environment.get(variable))) {
                cann.broken_variable = variable;
            }
        }
    }
    if (cann.home.empty()) {
        return cann;
    }
    const Strings parts = names_in(cann.home);
    for (const std::string& part : parts) {
        if (part.ends_with("-linux") && cann.version.empty()) {
            node::Fields about =
                node::read_fields(fmt::format("{}/{}/ascend_toolkit_install.info", cann.home, part), '=');
            cann.version = about["version"];
            cann.inner_version = about["innerversion"];
            cann.accepted_drivers = about["compatible_version"];
        }
    }
    for (const char* part : {"runtime", "compiler"}) {
        if (!parts.empty() && !contains(parts, part)) {
            cann.missing_parts.emplace_back(part);
        }
    }
    cann.has_python_compiler = is_directory(cann.home + "/python/site-packages/tbe");
    return cann;
}

// Whether this torch_npu raises an exception, as it is imported, for want of one of these folders of CANN.
bool insists_on(const Strings& parts, const torch::NpuBackend& backend, loader::System& system) {
    return std::ranges::any_of(parts, [&](const std::string& part) {
        return contains(system.text(backend.folder + "/__init__.py"), "\n_cann_package_check()") &&
               contains(system.text(backend.folder + "/utils/npu_intercept.py"),
                        fmt::format("os.path.join(ascend_home_path, \"{}\")", part));
    });
}

std::string cpu_index(Lua& lua) {
    const Json url = lua.data("torch_indexes").value_or(Json::object()).value("url", Json());
    return url.is_string() ? url.get<std::string>() + "cpu" : "";
}

Result<Findings> judge_ascend(const DriverFacts& driver, const TaskSurvey& survey) {
    const Job& job = survey.job;
    const DeviceFacts& device = driver.device;
    const bool may_have_driver =
        survey.source.has_files() && device.inventory.driver.state != node::Driver::State::absent;
    Cann cann = read_cann(device.environment);
    if (cann.version.empty()) {
        cann.version = driver.platform.release;
    }
    Findings findings = Inspection<AscendFacts>::run_all(
        {driver, may_have_driver ? read_npu_driver(survey.source) : NpuDriver{}, cann, job.has_toolkit});
    if (!survey.torch || !survey.uses_torch()) {
        return findings;
    }
    const program::Interpreter& python = *job.own_interpreter();
    const auto tables = read_ascend_tables(job.lua());
    const auto backend = torch::find_npu_backend(job.system(), python.path);
    if (!tables) {
        findings.not_checked.push_back({"ascend", tables.error().message, false});
    } else if (!backend && backend.error().kind != ErrorKind::missing) {
        findings.not_checked.push_back({"ascend", backend.error().message});
    } else if (!backend && python.distribution("torch-npu") != nullptr) {
        findings.not_checked.push_back({"ascend", "torch_npu is installed, but not in a folder of sys.path"});
    } else {
        const Stack built_for = survey.torch->platform.stack;
        const bool finds_gpu =
            built_for != Stack::cpu &&
            !node::visible_devices(device.all.of(built_for), device.environment).visible.empty();
        const bool finds_compiler =
            cann.has_python_compiler &&
            std::ranges::any_of(python.path, [](const std::string& entry) { return exists(entry + "/tbe"); });
        const bool needs_missing_part = backend && device.environment.has("ASCEND_HOME_PATH") &&
                                        insists_on(cann.missing_parts, *backend, job.system());
        findings.add(Inspection<AscendPackages>::run_all(
            {python, *survey.torch, cann, device.environment, *tables,
             torch::uses_cxx11_abi(job.system(), *survey.torch),
             backend ? std::optional(*backend) : std::nullopt, cpu_index(job.lua()), finds_compiler,
             finds_gpu, needs_missing_part}));
    }
    return findings;
}

void add_npu_fixes(Findings& libraries, const program::Interpreter& interpreter, Lua& lua) {
    if (interpreter.distribution("torch-npu") == nullptr) {
        return;
    }
    if (const auto tables = read_ascend_tables(lua)) {
        for (Finding& finding : libraries.found) {
            mend_npu_load(finding, interpreter, cpu_index(lua), *tables);
        }
    }
}

// As acl_rt.h declares it. aclError is an int. torch_npu too counts devices before it calls aclInit.
std::optional<RuntimeAnswer> call_ascendcl(void* library) {
    auto* const count = function_in<int(std::uint32_t*)>(library, "aclrtGetDeviceCount");
    if (count == nullptr) {
        return std::nullopt;
    }
    std::uint32_t devices = 0;
    const int code = count(&devices);
    return code == 0 ? RuntimeAnswer{.devices = static_cast<int>(devices)}
                     : runtime_error("aclrtGetDeviceCount", code, nullptr);
}

constexpr TaskHooks ascend_hooks{
    .judge = judge_ascend,
    .find_grant = find_granted_npus,
    .add_fixes = add_npu_fixes,
    .runtime_library = "libascendcl.so",
    .call_runtime = call_ascendcl,
    .torch_device = "npu",
    .collectives = "hccl",
    .interface_variable = "HCCL_SOCKET_IFNAME",
};

const Toolkit cann_toolkit({
    .stack = Stack::cann,
    .title = "CANN",
    .releases = "%d%d?%.%d%d? %d%d?%.%d%d?%.%w[%w.]*",
    .modules = "cann cann-toolkit ascend-toolkit ascend-cann-toolkit",
    .runtime_library = "libascendcl.so",
    .release_files = "ascend_toolkit_install.info aarch64-linux/ascend_toolkit_install.info "
                     "x86_64-linux/ascend_toolkit_install.info",
    .release_key = "version=",
    .companion = "torch-npu",
});

const node::Vendor ascend({
    .stack = Stack::cann,
    .name = "ascend",
    .noun = "Ascend NPU",
    .gres = "npu",
    .has_slurm_plugin = false,
    .variables = ascend_filter,
    .driver_file = "/dev/davinci_manager",
    .driver_library = "libascend_hal.so",
    .log_command = "npu-smi info",
    .pci_id = huawei,
    .is_accelerator = is_ascend,
    .read_inventory = read_ascend,
    .filters = [](const Environment&) { return Strings{ascend_filter}; },
    .select = select_npus,
    .hooks = &ascend_hooks,
});

}  // namespace
}  // namespace torch_env::devices
