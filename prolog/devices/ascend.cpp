#include "devices/ascend.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "devices/ascend_packages.hpp"
#include "devices/device_common.hpp"

namespace torch_env::devices {
namespace {

std::string cpu_index(Lua& lua) {
    const Json url = lua.data("torch_indexes").value_or(Json::object()).value("url", Json());
    return url.is_string() ? url.get<std::string>() + "cpu" : "";
}

}  // namespace

Findings judge_ascend(const DeviceFacts& device, const DeviceRequest& request, const Platform& platform,
                      loader::System& system, Lua& lua) {
    node::Cann cann = node::read_cann(device.environment);
    cann.version = cann.version.empty() ? platform.release : cann.version;
    Findings findings = check_ascend_driver(device.inventory.driver, cann, avoid_node(device.task));
    // With a known program, the library checks say what is missing. A script may bring a toolkit of its own.
    if (!request.has_toolkit && cann.home.empty() && device.program.kind == program::Kind::unknown) {
        findings.add(no_cann(platform));
    }
    if (!request.torch || !request.uses_torch()) {
        return findings;
    }
    const auto tables = node::read_ascend_tables(lua);
    const auto backend = torch::find_npu_backend(system, request.interpreter->path);
    if (!tables) {
        findings.not_checked.push_back({"ascend", tables.error().message, false});
    } else if (!backend && backend.error().kind != ErrorKind::missing) {
        findings.not_checked.push_back({"ascend", backend.error().message});
    } else if (!backend && request.interpreter->distribution("torch-npu") != nullptr) {
        findings.not_checked.push_back({"ascend", "torch_npu is installed, but not in a folder of sys.path"});
    } else {
        const Stack built_for = request.torch->platform.stack;
        const bool finds_gpu =
            built_for != Stack::cpu &&
            !node::visible_devices(device.all.of(built_for), device.environment).visible.empty();
        const bool finds_compiler =
            cann.has_python_compiler &&
            std::ranges::any_of(request.interpreter->path,
                                [](const std::string& entry) { return exists(entry + "/tbe"); });
        findings.add(check_ascend_packages(
            {*request.interpreter, *request.torch, torch::uses_cxx11_abi(system, *request.torch),
             backend ? std::optional(*backend) : std::nullopt, cpu_index(lua), finds_compiler, finds_gpu},
            cann, device.environment, *tables));
    }
    if (std::ranges::any_of(request.earlier.found, is_npu_mismatch)) {
        std::erase_if(findings.found, [](const Finding& finding) {
            return finding.id == ascend_torch_version || finding.id == ascend_cxx11_abi;
        });
    }
    return findings;
}

void add_ascend_fixes(Findings& libraries, const std::optional<program::Interpreter>& interpreter, Lua& lua) {
    if (!interpreter || libraries.found.empty() || interpreter->distribution("torch-npu") == nullptr) {
        return;
    }
    if (const auto tables = node::read_ascend_tables(lua)) {
        for (Finding& finding : libraries.found) {
            mend_npu_load(finding, *interpreter, cpu_index(lua), *tables);
        }
    }
}

}  // namespace torch_env::devices
