// What a torch needs from outside its own installation, which is what modules must supply.
#pragma once

#include <optional>

#include "core/environment.hpp"
#include "torch/installation.hpp"

namespace torch_env::torch {

struct LibraryNeeds {
    bool cuda = false;             // CUDA libraries that it does not bring
    std::optional<Version> cudnn;  // unset if it brings its own or uses none; else the major and least minor
    std::optional<Version> glibcxx;  // unset if its own libstdc++ wins
};

// The kind of module that supplies a library: "cuda", "cudnn", "gcc", or empty.
std::string module_kind_for(std::string_view library_name);

LibraryNeeds needs_of(loader::System& system, const Installation& torch, const Environment& environment);

}  // namespace torch_env::torch
