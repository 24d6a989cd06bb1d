// How a torch's __init__.py loads the nvidia-* wheels by itself. That changes every few releases, so it is
// read from the source and not looked up by version.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "torch/installation.hpp"

namespace torch_env::torch {

struct Preload {
    std::string folder;  // cublas, for nvidia/cublas/lib
    std::string prefix;  // libcublas.so.
    bool required = true;

    bool operator==(const Preload&) const = default;
};

struct PreloadRules {
    bool opens_global_deps = false;

    // When libtorch_global_deps.so fails with an error that has one of `triggers`, these load and it is
    // retried.
    Strings triggers;
    std::vector<Preload> on_failure;
    // When it loads, and a mapped file's path has `mapped`, these load, up to the first error.
    std::string mapped;
    std::vector<Preload> on_success;

    bool looks_in_cuda_folder = false;  // nvidia/cu13/lib
    bool looks_outside_nvidia = false;  // cusparselt/lib
};

PreloadRules read_preload_rules(std::string_view init_source);

// The file that torch would pick along sys.path.
std::optional<std::string> find_preload(loader::System& system, const Installation& torch,
                                        const PreloadRules& rules, const Preload& preload);

// The files that torch's _rocm_init opens, in order, where ROCm comes as wheels of its own.
Strings rocm_preloads(loader::System& system, const Installation& torch);

}  // namespace torch_env::torch
