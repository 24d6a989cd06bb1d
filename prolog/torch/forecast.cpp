#include "torch/forecast.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "torch/labels.hpp"
#include "torch/runtime.hpp"

namespace torch_env::torch {
namespace {

using loader::LoadFailure;
using Kind = LoadFailure::Kind;

bool links_to_torch(loader::System& system, const std::string& file) {
    return std::ranges::any_of(system.file(file).needed, is_torch_library);
}

CompiledPackage backend_package(loader::System& system, const program::Package& backend) {
    CompiledPackage package{
        .name = backend.name, .modules = {"torch"}, .certain = true, .links_to_torch = true};
    for (const std::string& name : system.folder(backend.folder).starting_with("_C.")) {
        if (name.ends_with(".so")) {
            package.files.push_back(join_path(backend.folder, name));
        }
    }
    return package;
}

// A package may ship files that it loads only when it can: one for each FFmpeg or CUDA release, say. Their
// faults must not cost a sound job a confirming import.
bool may_be_optional(loader::System& system, const CompiledPackage& package, const std::string& file,
                     const LoadFailure& failure) {
    if (package.files.size() == 1 && contains(file_name(file), ".cpython-")) {
        return false;
    }
    const bool linked = links_to_torch(system, file);
    if (failure.kind == Kind::symbol) {
        return !linked;
    }
    if (failure.kind != Kind::missing || contains(failure.name, "/")) {
        return false;
    }
    const auto is_it = [&failure](const std::string& other) { return file_name(other) == failure.name; };
    if (std::ranges::any_of(package.files, is_it)) {
        return true;
    }
    const bool has_no_choice = package.files.size() == 1 || file_name(file).starts_with("_C.");
    return !has_no_choice &&
           !(linked && (is_torch_library(failure.name) || failure.name.starts_with("libcudart.")));
}

std::optional<Fault> load_package(loader::System& system, loader::Process& process,
                                  const CompiledPackage& package) {
    // A second round, since Python may load by path a library that another of the files needs.
    Strings failed;
    for (const std::string& file : package.files) {
        if (process.open(file)) {
            failed.push_back(file);
        }
    }
    for (const std::string& file : failed) {
        if (auto failure = process.open(file); failure && !may_be_optional(system, package, file, *failure)) {
            return Fault{Fault::Stage::package, std::move(*failure), &package, file};
        }
    }
    if (!package.other_target.empty()) {
        return Fault{.stage = Fault::Stage::package,
                     .failure = {.kind = Kind::version, .name = package.other_target},
                     .package = &package,
                     .file = package.files.front(),
                     .by_label = true};
    }
    return std::nullopt;
}

// torch accepts the major release that it was built with, from that minor on.
std::optional<Fault> old_cudnn(loader::System& system, const Installation& torch, const ImportModel& model) {
    const loader::Object* const dispatcher = model.library("libcudnn.so.");
    const auto built = dispatcher == nullptr ? std::nullopt : cudnn_built_with(system, torch.build);
    if (!built) {
        return std::nullopt;
    }
    // The dispatcher passes the question on to its first part.
    const loader::Library& answering = model.cudnn_parts.empty() ? *dispatcher : model.cudnn_parts.front();
    const Version found = cudnn_version(system, system.tidy(answering.path));
    if (found.parts.size() < 2 || found.part(0) != built->part(0) || found.part(1) >= built->part(1)) {
        return std::nullopt;
    }
    return Fault{.stage = Fault::Stage::cudnn,
                 .failure = {.kind = Kind::version,
                             .name = file_name(answering.path),
                             .library = answering,
                             .version = built->series().str()},
                 .old_cudnn = found};
}

}  // namespace

bool is_torch_library(std::string_view name) {
    return is_one_of(name, "libc10.so libtorch.so libtorch_cpu.so libtorch_python.so") ||
           std::ranges::any_of(all_toolkits(), [name](const Toolkit* toolkit) {
               return is_one_of(name, toolkit->torch_libraries);
           });
}

std::vector<CompiledPackage> compiled_packages(loader::System& system,
                                               const program::Interpreter& interpreter, const Build& build,
                                               const Environment& environment) {
    std::vector<CompiledPackage> packages;
    if (build.release() >= Version{{2, 5}} &&
        environment.find("TORCH_DEVICE_BACKEND_AUTOLOAD").value_or("1") == "1") {
        for (const program::Package& backend : interpreter.backends) {
            packages.push_back(backend_package(system, backend));
        }
    }
    bool before_torch = true;
    for (const program::Import& import : interpreter.script.imports) {
        const bool linked = std::ranges::any_of(
            import.extensions, [&system](const std::string& file) { return links_to_torch(system, file); });
        before_torch = before_torch && !linked && import.name != "torch";
        const bool listed =
            std::ranges::find(packages, import.name, &CompiledPackage::name) != packages.end();
        if (!import.extensions.empty() && !listed) {
            packages.push_back({import.name, import.extensions,
                                import.modules.empty() ? Strings{import.name} : import.modules,
                                import.certainty == program::Certainty::certain, linked, before_torch,
                                fmt::format("{}:{}", import.place.file, import.place.line)});
            if (const auto* distribution = linked ? interpreter.distribution(import.name) : nullptr) {
                packages.back().other_target = other_target(system, *distribution, import.extensions, build);
            }
        }
    }
    return packages;
}

Forecast forecast(loader::System& system, const Installation& torch,
                  const std::vector<CompiledPackage>& packages, const Environment& environment) {
    Strings earlier;
    for (const CompiledPackage& package : packages) {
        if (package.before_torch) {
            earlier.insert(earlier.end(), package.files.begin(), package.files.end());
        }
    }
    Forecast result{model_import(system, torch, environment, earlier)};
    if (result.model.failure) {
        result.faults.push_back({Fault::Stage::import, *result.model.failure});
        return result;
    }
    if (result.model.cudnn_failure) {
        result.faults.push_back({Fault::Stage::cudnn, *result.model.cudnn_failure});
    } else if (environment.get("PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK") != "1") {
        if (auto fault = old_cudnn(system, torch, result.model)) {
            result.faults.push_back(std::move(*fault));
        }
    }
    loader::Process process = result.model.process;
    for (const CompiledPackage& package : packages) {
        if (auto fault = load_package(system, process, package)) {
            result.faults.push_back(std::move(*fault));
        }
    }
    return result;
}

}  // namespace torch_env::torch
