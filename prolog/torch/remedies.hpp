// The pip and conda commands that mend an installation, each for the tool that owns the file at fault.
#pragma once

#include <optional>
#include <vector>

#include "core/finding.hpp"
#include "core/lua.hpp"
#include "torch/diagnosis.hpp"

namespace torch_env::torch {

// Replaces torch, and torchvision and torchaudio with it, by a build for `platform`.
Fix replace_torch(loader::System& system, Lua& lua, const program::Interpreter& interpreter,
                  const Build& build, const Platform& platform);

// The latest torch for the same accelerator.
Fix later_torch(loader::System& system, Lua& lua, const program::Interpreter& interpreter,
                const Build& build);

// Replaces a package by the release of it that goes with this torch.
Fix fit_to_torch(Lua& lua, const program::Interpreter& interpreter, const Build& build,
                 const std::string& name);

Fix mend_gap(loader::System& system, const program::Interpreter& interpreter, const Build& build,
             const Gap& gap);

// The same release again, from where it came.
Fix reinstall_torch(loader::System& system, const program::Interpreter& interpreter, const Build& build);

// Empty where no package is at fault.
std::optional<Fix> mend_fault(loader::System& system, Lua& lua, const program::Interpreter& interpreter,
                              const Build& build, const Diagnosis& diagnosis);

}  // namespace torch_env::torch
