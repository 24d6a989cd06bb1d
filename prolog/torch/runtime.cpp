#include "torch/runtime.hpp"

#include <algorithm>

#include "core/files.hpp"

namespace torch_env::torch {
namespace {

// The definitions that we want are near the top, and cuda.h is a megabyte long.
constexpr std::size_t header_limit = std::size_t{32} << 10U;

std::optional<int> number_after(std::string_view text, std::string_view marker) {
    const auto version = Version::after(text, marker);
    return version ? std::optional(version->part(0)) : std::nullopt;
}

std::optional<Version> name_version(std::string_view path) {
    return Version::after(file_name(path), ".so.");
}

// A header of the installation that the library at `path` belongs to.
const std::string& header_beside(loader::System& system, const std::string& path, std::string_view name) {
    static const std::string none;
    for (const std::string& library : {path, system.real(path)}) {
        const std::string above = parent_path(parent_path(library));
        // Debian's lib/x86_64-linux-gnu is one level deeper.
        const std::string prefix = file_name(above) == "lib" ? parent_path(above) : above;
        const std::string& text =
            system.text(join_path(prefix, fmt::format("include/{}", name)), header_limit);
        if (!text.empty()) {
            return text;
        }
    }
    return none;
}

std::optional<Version> cuda_release(loader::System& system, const std::string& path) {
    if (const auto named = name_version(system.real(path)); named && named->parts.size() >= 3) {
        return named->series();
    }
    if (const auto code = number_after(header_beside(system, path, "cuda.h"), "#define CUDA_VERSION ")) {
        return Version{{*code / 1000, *code % 1000 / 10}};
    }
    const std::string_view json = system.text(join_path(parent_path(parent_path(path)), "version.json"));
    const std::size_t colon = json.find(':', json.find("\"version\""));
    if (const auto version = Version::after(json.substr(std::min(colon, json.size())), "\"")) {
        return version->series();
    }
    return std::nullopt;
}

std::optional<int> cuda_major_among(const Strings& names) {
    for (const std::string& name : names) {
        for (const char* stem : {"libcublas.so.", "libcublasLt.so.", "libcudart.so.", "libnvrtc.so."}) {
            if (name.starts_with(stem) && name_version(name)) {
                return number_after(name, stem);
            }
        }
    }
    return std::nullopt;
}

// cuDNN links CUDA statically. What gives the release away is the cuBLAS that it links to or opens by name.
std::optional<int> cudnn_cuda_major(loader::System& system, const std::string& path, int major) {
    const std::string part =
        join_path(parent_path(system.real(path)),
                  fmt::format("{}.so.{}", major >= 9 ? "libcudnn_graph" : "libcudnn_ops_infer", major));
    for (const std::string& file : {path, part}) {
        if (const auto found = cuda_major_among(system.file(file).needed)) {
            return found;
        }
    }
    return cuda_major_among(system.constants(system.file(part).usable() ? part : path, "libcublas"));
}

// One file for each soname that starts with `prefix`. libcudart.so.12.1.105 alone would not be found.
std::vector<loader::Library> by_soname(loader::System& system, const Environment& environment,
                                       std::string_view prefix) {
    std::vector<loader::Library> libraries = loader::find_libraries(system, environment, prefix);
    std::erase_if(libraries, [](const loader::Library& library) {
        const std::string& soname = library.file->soname;
        return !library.file->usable() || !name_version(library.path) ||
               (!soname.empty() && soname != file_name(library.path));
    });
    return libraries;
}

}  // namespace

const CudaRuntime* Runtime::cuda_of(int major) const {
    const auto found = std::find_if(cuda.begin(), cuda.end(),
                                    [major](const CudaRuntime& one) { return one.major == major; });
    return found == cuda.end() ? nullptr : &*found;
}

Version cudnn_version(loader::System& system, const std::string& path) {
    Version named = name_version(system.real(path)).value_or(name_version(path).value_or(Version{}));
    if (named.parts.size() > 1) {
        return named;
    }
    const std::string& header = header_beside(system, path, "cudnn_version.h");
    const auto minor = number_after(header, "#define CUDNN_MINOR ");
    if (!minor || number_after(header, "#define CUDNN_MAJOR ") != named.part(0)) {
        return named;
    }
    return {{named.part(0), *minor, number_after(header, "#define CUDNN_PATCHLEVEL ").value_or(0)}};
}

Runtime inspect_runtime(loader::System& system, const Environment& environment) {
    Runtime runtime;
    for (const loader::Library& library : by_soname(system, environment, "libcudart.so.")) {
        runtime.cuda.push_back({
            .path = library.path,
            .major = number_after(file_name(library.path), ".so.").value_or(0),
            .release = cuda_release(system, library.path),
            .newest_gcc =
                number_after(header_beside(system, library.path, "crt/host_config.h"), "#if __GNUC__ > "),
            .from_system = library.from_system(),
        });
    }
    for (const loader::Library& library : by_soname(system, environment, "libcudnn.so.")) {
        const Version version = cudnn_version(system, library.path);
        runtime.cudnn.push_back({library.path, version,
                                 cudnn_cuda_major(system, library.path, version.part(0)),
                                 library.from_system()});
    }
    if (const auto library = loader::find_library(system, environment, "libstdc++.so.6")) {
        runtime.libstdcxx = {library->path, library->file->highest_version("GLIBCXX").value_or(Version{}),
                             library->place.rule};
    }
    return runtime;
}

}  // namespace torch_env::torch
