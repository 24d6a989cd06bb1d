// What an installed torch is, read from its files.
#pragma once

#include <optional>
#include <string>

#include "core/platform.hpp"
#include "core/result.hpp"
#include "loader/system.hpp"

namespace torch_env::torch {

struct Build {
    std::string folder;   // .../site-packages/torch
    std::string version;  // "2.3.0+cu121"
    Platform platform;    // never of a stack that has a companion
    bool xpu = false;     // so not CPU-only, though no vendor may claim it
    bool debug = false;

    Version release() const { return Version::of(version); }
};

// Reads version.py alone. The facts below cost more, so each is asked for separately.
Result<Build> read_build(const std::string& folder);

bool is_from_conda(loader::System& system, const Build& build);

// Whether it was compiled with _GLIBCXX_USE_CXX11_ABI=1.
std::optional<bool> uses_cxx11_abi(loader::System& system, const Build& build);

// As torch.cuda.get_arch_list(): "sm_80", "compute_90", "gfx90a". Takes a few milliseconds.
Result<Strings> gpu_architectures(loader::System& system, const Build& build);

// The cuDNN release that it was built with, where its package says.
std::optional<Version> cudnn_built_with(loader::System& system, const Build& build);

// The Requires-Dist values of its wheel.
Strings requirements(loader::System& system, const Build& build);

}  // namespace torch_env::torch
