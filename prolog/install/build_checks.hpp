// Whether the compilers and headers at hand can build an extension for this torch.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/finding.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/cuda.hpp"
#include "torch/build.hpp"

namespace torch_env::install {

struct NamedCompiler {
    std::string variable;  // CC, CXX, CUDAHOSTCXX
    bool is_set = false;   // false: this is what a build falls back on
    Result<toolchain::Compiler> compiler;
};

struct BuildFacts {
    std::optional<torch::Build> torch;
    std::optional<Version> torch_cudnn;
    std::optional<Result<toolchain::Nvcc>> nvcc;  // unset unless the build is for CUDA
    std::optional<toolchain::CudnnHeaders> cudnn;
    toolchain::GccRange gcc;
    std::vector<NamedCompiler> compilers;
    std::string better_gxx;  // one in range, where a chosen compiler is not
};

Findings check_build(const BuildFacts& facts);

}  // namespace torch_env::install
