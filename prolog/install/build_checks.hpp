// The checks of the group build: whether an extension can be compiled against this torch.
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

Finding gpus_left_out(const Strings& gpus, const Version& nvcc);
Finding gpus_unknown(const std::string& variable, const std::string& fallback);
Finding built_for_no_partition(const Error& error);
Finding built_for_unknown_nodes(const std::string& doubt);
Finding built_for_other_machine(const std::string& here, const std::string& nodes, const std::string& origin);

}  // namespace torch_env::install
