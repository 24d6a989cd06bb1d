// The CUDA and C++ runtimes that a plain library search yields under an environment.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/environment.hpp"
#include "core/version.hpp"
#include "loader/search.hpp"

namespace torch_env::torch {

struct CudaRuntime {
    std::string path;
    int major = 0;
    std::optional<Version> release;  // major.minor
    std::optional<int> newest_gcc;   // that this toolkit's nvcc accepts
    bool from_system = false;        // found without LD_LIBRARY_PATH
};

struct Cudnn {
    std::string path;
    Version version;                // at least the major
    std::optional<int> cuda_major;  // that it was built for
    bool from_system = false;
};

struct CxxRuntime {
    std::string path;
    Version glibcxx;  // the highest that it defines: 3.4.29
    loader::Rule rule = loader::Rule::cache;
};

struct Runtime {
    std::vector<CudaRuntime> cuda;  // the winner for each soname, in the order of the search
    std::vector<Cudnn> cudnn;       // likewise
    std::optional<CxxRuntime> libstdcxx;

    const CudaRuntime* cuda_of(int major) const;
};

Runtime inspect_runtime(loader::System& system, const Environment& environment);

// The release of the cuDNN library or part at `path`, from its real name or the header beside it.
Version cudnn_version(loader::System& system, const std::string& path);

}  // namespace torch_env::torch
