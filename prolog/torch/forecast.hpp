// Everything that the model expects to go wrong when a job imports torch and its other compiled packages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "torch/import_model.hpp"

namespace torch_env::torch {

struct CompiledPackage {
    std::string name;
    Strings files;
    Strings modules;  // what the script imports of it
    bool certain = false;
    bool links_to_torch = false;
    bool before_torch = false;
    std::string place;         // "train.py:3"
    std::string other_target;  // see labels.hpp
};

// Those that the script imports unguarded, in its order, after those that torch imports by itself.
std::vector<CompiledPackage> compiled_packages(loader::System& system,
                                               const program::Interpreter& interpreter, const Build& build,
                                               const Environment& environment);

struct Fault {
    enum class Stage { import, cudnn, package };

    Stage stage = Stage::import;
    loader::LoadFailure failure;
    const CompiledPackage* package = nullptr;
    std::string file;                  // the package's, that does not load
    std::optional<Version> old_cudnn;  // failure.library has this release, and torch wants failure.version
    bool by_label = false;             // the package's files load, but it was built for failure.name
};

struct Forecast {
    ImportModel model;
    std::vector<Fault> faults;  // one of the import, or else at most one of cuDNN and one per package
};

Forecast forecast(loader::System& system, const Installation& torch,
                  const std::vector<CompiledPackage>& packages, const Environment& environment);

bool is_torch_library(std::string_view name);

}  // namespace torch_env::torch
