// The CUDA toolkit and the cuDNN headers that a build would use, found as torch's extension builder finds
// them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "core/version.hpp"
#include "wire/deadline.hpp"

namespace torch_env::toolchain {

// What CUDA_HOME should be: CUDA_PATH, or the folder of the nvcc on PATH or beside a library folder.
std::optional<std::string> find_cuda_home(const Environment& environment);

struct Nvcc {
    std::string path;
    Version release;
    std::optional<int> newest_gcc;
    std::vector<int> levels;  // 80 for sm_80, ascending; empty if it does not say
    bool is_asked = true;     // not if it is a script of the user's, and no build runs
};

Result<Nvcc> ask_nvcc(const std::string& cuda_home, const Environment& environment, Deadline deadline,
                      bool runs);

struct CudnnHeaders {
    std::string folder;
    Version version;
};

// `packages` is torch's site-packages, where pip puts the cuDNN that this torch was built with.
std::optional<CudnnHeaders> find_cudnn_headers(const Environment& environment, const std::string& packages);

}  // namespace torch_env::toolchain
