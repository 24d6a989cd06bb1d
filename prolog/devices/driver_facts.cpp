// Gathers what the driver checks judge.
#include <algorithm>

#include "core/files.hpp"
#include "devices/hooks.hpp"
#include "loader/search.hpp"

namespace torch_env::devices {
namespace {

DriverLibrary describe(Stack stack, const std::string& path, loader::System& system) {
    std::string real = system.real(path);
    if (real == path) {
        // In a sysroot, an absolute link leads nowhere, but still has the version in its name.
        real = join_path(parent_path(path), read_link(path).value_or(file_name(path)));
    }
    DriverLibrary library{
        .path = path,
        .stub = contains(real, "/stubs/") || contains(real, "/stub/") || contains(real, "/devlib/")};
    if (const auto describe_library = node::vendor_of(stack).hooks->describe_library) {
        describe_library(library, real, system);
    }
    return library;
}

node::Devices gpus_of(const DeviceFacts& device) {
    node::Devices gpus = device.visibility.exact ? device.visibility.visible : device.visibility.openable;
    if (device.runtime == nullptr || device.runtime->architectures.empty()) {
        return gpus;
    }
    const Strings& architectures = device.runtime->architectures;
    if (!device.visibility.exact || gpus.size() != architectures.size()) {
        gpus.clear();
    }
    for (std::size_t i = 0; i < architectures.size(); ++i) {
        if (i == gpus.size()) {
            gpus.push_back({.file = {fmt::format("device {}", i)}});
        }
        gpus[i].architecture = architectures[i];
    }
    return gpus;
}

}  // namespace

Result<DriverLibrary> find_driver_library(Stack stack, const std::string& name, const node::Source& source,
                                          const Environment& environment, loader::System& system) {
    const auto chosen_by = [&](const char* variable, const std::string& entry, const std::string& path) {
        DriverLibrary library = describe(stack, path, system);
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
        return found ? Result<DriverLibrary>(describe(stack, found->path, system))
                     : failure(ErrorKind::missing, "the driver's {} is not on the library search path", name);
    }
    for (const char* folder : system_folders) {
        const std::string path = source.path(join_path(folder, name));
        if (!source.sysroot.empty() && (read_link(path) || exists(path))) {
            return describe(stack, path, system);
        }
    }
    return failure(ErrorKind::other, "the copy of the node's files has no {}", name);
}

Findings judge_driver(const DeviceFacts& device, const TaskSurvey& survey) {
    const Job& job = survey.job;
    const Platform platform = job.platform.value_or(Platform{});
    DriverFacts facts{.device = device, .platform = platform, .gpus = gpus_of(device)};
    facts.deadline = job.request.deadline.capped(facts.deadline.left());
    if (const std::string library(device.vendor().driver_library); !library.empty()) {
        facts.library = device.program.kind == program::Kind::container
                            ? failure(ErrorKind::other, "a container has its own search path")
                            : find_driver_library(platform.stack, library, survey.source, device.environment,
                                                  job.system());
    }
    if (survey.torch && survey.uses_torch() && survey.torch->platform.stack == platform.stack) {
        facts.torch = &*survey.torch;
        if (!facts.gpus.empty() && !contains(job.request.skips, "driver") &&
            !contains(job.request.skips, driver_architecture.id)) {
            facts.architectures = torch::gpu_architectures(job.system(), *survey.torch);
        } else {
            facts.architectures = failure(ErrorKind::other, "it was skipped");
        }
    } else {
        facts.architectures = failure(ErrorKind::other, "the program's torch is not known");
    }

    const Result<Findings> own = device.vendor().hooks->judge(facts, survey);
    if (!own) {
        return {.not_checked = {{"driver", own.error().message, false}}};
    }
    Findings findings = Inspection<DriverFacts>::run_all(facts);
    findings.add(*own);
    return findings;
}

}  // namespace torch_env::devices
