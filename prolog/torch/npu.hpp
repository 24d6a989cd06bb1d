// What an installed torch_npu is, read from its files.
#pragma once

#include <optional>
#include <string>

#include "core/result.hpp"
#include "loader/system.hpp"

namespace torch_env::torch {

struct NpuBackend {
    std::string folder;
    std::string version;  // 2.3.1.post6
    bool debug = false;
    std::optional<bool> cxx11_abi;
};

// The first on a sys.path. ErrorKind::missing if there is none.
Result<NpuBackend> find_npu_backend(loader::System& system, const Strings& search_path);

}  // namespace torch_env::torch
