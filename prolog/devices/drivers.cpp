#include "devices/drivers.hpp"

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "devices/ascend.hpp"
#include "devices/driver.hpp"
#include "loader/search.hpp"
#include "node/architecture.hpp"
#include "torch/remedies.hpp"

namespace torch_env::devices {
namespace {

constexpr std::chrono::seconds nvidia_smi_limit{3};
// The real libcuda has tens of megabytes.
constexpr std::uint64_t stub_size_limit = std::uint64_t{1} << 20U;

constexpr std::array system_folders{"/usr/lib64",
                                    "/usr/lib/x86_64-linux-gnu",
                                    "/usr/lib/aarch64-linux-gnu",
                                    "/usr/lib/powerpc64le-linux-gnu",
                                    "/lib64",
                                    "/usr/lib"};

// A driver brings libcuda and NVML together. cuda-compat brings libcuda alone, and sites copy it anywhere.
bool is_compat(const std::string& real, const std::string& version) {
    const std::string folder = parent_path(real);
    if (const auto nvml = read_link(folder + "/libnvidia-ml.so.1")) {
        return file_name(*nvml) != "libnvidia-ml.so.1" && !nvml->ends_with(version);
    }
    return std::ranges::none_of(system_folders, [&](const char* usual) { return folder.ends_with(usual); });
}

DriverLibrary describe(const std::string& path, loader::System& system) {
    std::string real = system.real(path);
    // In a sysroot, an absolute link leads nowhere, but still has the version in its name.
    real = real == path ? join_path(parent_path(path), read_link(path).value_or(file_name(path))) : real;
    const std::string name = file_name(real);
    const std::string suffix = name.starts_with("libcuda.so.") ? name.substr(11) : "";
    DriverLibrary library{.path = path, .version = contains(suffix, ".") && suffix != "1.1" ? suffix : ""};
    const loader::ElfFile& file = system.file(path);
    const bool hollow =
        name.starts_with("libcuda") && file.usable() && file.needed.empty() && file.size < stub_size_limit;
    const bool for_linking =
        contains(real, "/stubs/") || contains(real, "/stub/") || contains(real, "/devlib/");
    library.stub = library.version.empty() && (hollow || for_linking);
    library.compat = !library.version.empty() && is_compat(real, library.version);
    return library;
}

ReplaceTorch torch_replacer(const DeviceRequest& request, loader::System& system, Lua& lua) {
    return [&](const Platform& platform, const Version& release) {
        torch::Build wanted = request.torch.value_or(torch::Build{});
        wanted.version = release.str();
        return torch::replace_torch(system, lua, *request.interpreter, wanted, platform);
    };
}

void learn_architectures(const node::Source& source, const DeviceRequest& request, DriverFacts& facts) {
    const Environment& environment = facts.device.environment;
    if (facts.platform.stack == Stack::rocm) {
        const std::string forced = node::overridden_gfx(environment.get("HSA_OVERRIDE_GFX_VERSION"));
        for (node::Accelerator& gpu : facts.gpus) {
            gpu.architecture = forced.empty() ? gpu.architecture : forced;
        }
        return;
    }
    for (node::Accelerator& gpu : facts.gpus) {
        gpu.architecture = facts.tables.architecture(gpu.device_id);
    }
    if (!facts.architectures || !source.is_this_machine() ||
        std::ranges::none_of(facts.gpus, &std::string::empty, &node::Accelerator::architecture)) {
        return;
    }
    auto answer = node::ask_nvidia_smi(environment, request.deadline.capped(nvidia_smi_limit));
    if (!answer) {
        facts.architectures = failure(answer.error());
        return;
    }
    for (node::Accelerator& gpu : facts.gpus) {
        gpu.architecture = answer->contains(gpu.address) ? answer->at(gpu.address) : gpu.architecture;
    }
}

Result<DriverLibrary> library_of(Stack stack, const node::Source& source, const DeviceFacts& device,
                                 loader::System& system) {
    if (device.program.kind == program::Kind::container) {
        return failure(ErrorKind::other, "a container has its own search path");
    }
    return find_driver_library(stack == Stack::cann ? "libascend_hal.so" : "libcuda.so.1", source,
                               device.environment, system);
}

}  // namespace

Result<DriverLibrary> find_driver_library(const std::string& name, const node::Source& source,
                                          const Environment& environment, loader::System& system) {
    const auto chosen_by = [&](const char* variable, const std::string& entry, const std::string& path) {
        DriverLibrary library = describe(path, system);
        library.variable = variable;
        library.entry = entry;
        return library;
    };
    for (const std::string& entry : split(replace_all(environment.get("LD_PRELOAD"), " ", ":"), ':')) {
        if (contains(entry, "/") && system.file(entry).soname == name) {
            return chosen_by("LD_PRELOAD", entry, entry);
        }
    }
    // For another node only the job's own folders count, and not this machine's.
    const bool may_be_here = source.is_this_machine() || environment.has("LD_LIBRARY_PATH");
    const auto found = may_be_here ? loader::find_library(system, environment, name) : std::nullopt;
    if (found && found->place.rule == loader::Rule::library_path) {
        const Strings entries = environment.list("LD_LIBRARY_PATH");
        const auto entry = std::ranges::find(entries, system.real(found->place.folder),
                                             [&](const std::string& folder) { return system.real(folder); });
        return chosen_by("LD_LIBRARY_PATH", entry == entries.end() ? found->place.folder : *entry,
                         found->path);
    }
    if (source.is_this_machine()) {
        return found ? Result<DriverLibrary>(describe(found->path, system))
                     : failure(ErrorKind::missing, "the driver's {} is not on the library search path", name);
    }
    for (const char* folder : system_folders) {
        const std::string path = source.path(join_path(folder, name));
        if (!source.sysroot.empty() && (read_link(path) || exists(path))) {
            return describe(path, system);
        }
    }
    return failure(ErrorKind::other, "the copy of the node's files has no {}", name);
}

Findings judge_driver(const DeviceFacts& device, const node::Source& source, const DeviceRequest& request,
                      loader::System& system, Lua& lua) {
    const Platform platform = request.platform.value_or(Platform{});
    const auto tables = platform.stack == Stack::cuda ? node::read_nvidia_tables(lua) : node::NvidiaTables{};
    if (!tables) {
        return {.not_checked = {{"driver", tables.error().message, false}}};
    }
    const node::Visibility& visibility = device.visibility;
    DriverFacts facts{.device = device,
                      .platform = platform,
                      .tables = *tables,
                      .gpus = visibility.exact ? visibility.visible : visibility.openable};
    // ROCm's wheels bring the whole of its user space.
    if (platform.stack != Stack::rocm) {
        facts.library = library_of(platform.stack, source, device, system);
    }
    if (platform.stack == Stack::cuda && device.program.kind != program::Kind::container) {
        const auto short_name = find_driver_library("libcuda.so", source, device.environment, system);
        if (short_name && short_name->stub && !short_name->variable.empty()) {
            facts.link_stub = *short_name;
        }
    }
    if (request.torch && request.uses_torch() && request.torch->platform.stack == platform.stack) {
        facts.torch = &*request.torch;
        facts.replace_torch = torch_replacer(request, system, lua);
        if (!facts.gpus.empty() && !contains(request.skips, "driver") &&
            !contains(request.skips, driver_architecture.id)) {
            facts.architectures = torch::gpu_architectures(system, *request.torch);
        } else {
            facts.architectures = failure(ErrorKind::other, "it was skipped");
        }
    } else {
        facts.architectures = failure(ErrorKind::other, "the program's torch is not known");
    }
    learn_architectures(source, request, facts);

    Findings findings = check_driver(facts);
    if (platform.stack == Stack::cann) {
        findings.add(judge_ascend(device, request, platform, system, lua));
    }
    return findings;
}

}  // namespace torch_env::devices
