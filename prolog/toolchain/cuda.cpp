#include "toolchain/cuda.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/ownership.hpp"
#include "core/process.hpp"

namespace torch_env::toolchain {
namespace {

constexpr std::size_t header_limit = std::size_t{32} << 10U;

// conda's toolkit keeps its headers under targets/.
std::optional<int> newest_gcc_of(const std::string& home) {
    for (const char* folder : {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"}) {
        const auto header = read_file(fmt::format("{}/{}/crt/host_config.h", home, folder), header_limit);
        if (const auto limit = Version::after(header.value_or(""), "#if __GNUC__ > ")) {
            return limit->part(0);
        }
    }
    return std::nullopt;
}

std::optional<CudnnHeaders> headers_in(const std::string& folder) {
    // cuDNN 7 has its version in the main header.
    for (const char* name : {"cudnn_version.h", "cudnn.h"}) {
        const std::string text = read_file(join_path(folder, name), header_limit).value_or("");
        if (const auto major = Version::after(text, "#define CUDNN_MAJOR")) {
            const Version minor = Version::after(text, "#define CUDNN_MINOR").value_or(Version{});
            return CudnnHeaders{folder, {{major->part(0), minor.part(0)}}};
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> find_cuda_home(const Environment& environment) {
    if (!environment.get("CUDA_PATH").empty()) {
        return environment.get("CUDA_PATH");
    }
    if (const auto nvcc = find_program("nvcc", environment, "/")) {
        // A wrapper or a link in /usr/local/bin does not make /usr/local a toolkit.
        for (const std::string& path : {*nvcc, real_path(*nvcc).value_or(*nvcc)}) {
            const std::string home = parent_path(parent_path(path));
            if (exists(home + "/include/cuda.h") || exists(home + "/nvvm")) {
                return home;
            }
        }
    }
    for (const std::string& folder : environment.list("LD_LIBRARY_PATH")) {
        if (is_executable_file(parent_path(folder) + "/bin/nvcc")) {
            return parent_path(folder);
        }
    }
    return std::nullopt;
}

Result<Nvcc> ask_nvcc(const std::string& cuda_home, const Environment& environment, Deadline deadline,
                      bool runs) {
    Nvcc nvcc{.path = join_path(cuda_home, "bin/nvcc"), .newest_gcc = newest_gcc_of(cuda_home)};
    if (!runs && is_users_script(nvcc.path)) {
        nvcc.is_asked = false;
        return nvcc;
    }
    const auto banner = run_process({{nvcc.path, "--version"}, environment}, deadline);
    if (!banner) {
        return failure(banner.error());
    }
    const std::optional<Version> release = Version::after(banner->output, "release ");
    if (!release) {
        return failure(banner->timed_out ? ErrorKind::timeout : ErrorKind::invalid,
                       "{} --version {} and named no release", nvcc.path, banner->ending());
    }
    nvcc.release = *release;
    const auto listing = run_process({{nvcc.path, "--list-gpu-arch"}, environment}, deadline);
    for (const std::string& line : split_lines(listing ? listing->output : "")) {
        if (const auto level = Version::after(line, "compute_")) {
            nvcc.levels.push_back(level->part(0));
        }
    }
    std::ranges::sort(nvcc.levels);
    return nvcc;
}

std::optional<CudnnHeaders> find_cudnn_headers(const Environment& environment, const std::string& packages) {
    Strings folders = environment.list("CUDNN_INCLUDE_DIR");
    const auto add_prefixes = [&folders](const Strings& prefixes) {
        for (const std::string& prefix : prefixes) {
            folders.push_back(join_path(prefix, "include"));
        }
    };
    for (const char* variable : {"CUDNN_HOME", "CUDNN_PATH", "CUDNN_ROOT"}) {
        add_prefixes(environment.list(variable));
    }
    add_prefixes(packages.empty() ? Strings{} : Strings{packages + "/nvidia/cudnn"});
    add_prefixes(environment.list("CUDA_HOME"));
    for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
        std::ranges::copy(environment.list(variable), std::back_inserter(folders));
    }
    for (const std::string& folder : environment.list("LD_LIBRARY_PATH")) {
        add_prefixes({parent_path(folder)});
    }
    add_prefixes(environment.list("CONDA_PREFIX"));
    folders.insert(folders.end(),
                   {"/usr/include", "/usr/include/x86_64-linux-gnu", "/usr/include/aarch64-linux-gnu"});
    for (const std::string& folder : folders) {
        if (auto headers = headers_in(folder)) {
            return headers;
        }
    }
    return std::nullopt;
}

}  // namespace torch_env::toolchain
