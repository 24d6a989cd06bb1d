// Whether torch, torch_npu, CANN, the driver and the firmware belong together.
#pragma once

#include <optional>

#include "core/check.hpp"
#include "devices/driver.hpp"
#include "node/cann.hpp"
#include "node/tables.hpp"
#include "program/interpreter.hpp"
#include "torch/build.hpp"
#include "torch/npu.hpp"

namespace torch_env::devices {

extern const Check ascend_torch_version;
extern const Check ascend_cxx11_abi;

struct AscendPackages {
    const program::Interpreter& interpreter;
    const torch::Build& torch;
    std::optional<bool> torch_cxx11_abi;
    std::optional<torch::NpuBackend> torch_npu;
    std::string cpu_index;       // where PyTorch's CPU builds are
    bool finds_compiler = true;  // CANN's tbe is on sys.path
    bool torch_finds_gpu = false;
};

// The Python side. `cann.version` may be the profile's, where the toolkit does not state one.
Findings check_ascend_packages(const AscendPackages& packages, const node::Cann& cann,
                               const Environment& environment, const node::AscendTables& tables);

// Whether the library stage's finding says that torch_npu was built for another torch.
bool is_npu_mismatch(const Finding& finding);

// Corrects the fixes of such a stage's finding, if it is about torch_npu.
void mend_npu_load(Finding& finding, const program::Interpreter& interpreter, const std::string& cpu_index,
                   const node::AscendTables& tables);

// For a profile that found neither a module nor a set_env.sh.
Finding no_cann(const Platform& platform);

// The node's side.
Findings check_ascend_driver(const node::Driver& driver, const node::Cann& cann, const Fix& avoid_node);

}  // namespace torch_env::devices
