// What `import torch` would load, in the model of ld.so.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/process.hpp"
#include "torch/installation.hpp"

namespace torch_env::torch {

struct ImportModel {
    loader::Process process;  // as far as it got; open() adds further modules on top
    std::optional<loader::LoadFailure> failure;

    // cuDNN opens these when it is first used, long after the import.
    std::vector<loader::Library> cudnn_parts;
    std::optional<loader::LoadFailure> cudnn_failure;

    const loader::Object* library(std::string_view name_prefix) const;
};

// `earlier` are the extension modules that the script loads before torch: their libraries stay loaded.
ImportModel model_import(loader::System& system, const Installation& torch, const Environment& environment,
                         const Strings& earlier = {}, loader::Scrutiny scrutiny = loader::Scrutiny::symbols);

// All that the import would find and fail to find. No fault stops it.
ImportModel survey_import(loader::System& system, const Installation& torch, const Environment& environment);

// The same without LD_LIBRARY_PATH and LD_PRELOAD: what is not the system's is then torch's own.
ImportModel survey_own_libraries(loader::System& system, const Installation& torch, Environment environment);

// torch/_C.*.so for this interpreter.
std::optional<std::string> find_core_module(loader::System& system, const Installation& torch);

}  // namespace torch_env::torch
