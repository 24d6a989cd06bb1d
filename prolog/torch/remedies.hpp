// The pip and conda commands that mend an installation, each for the tool that owns the file at fault.
#pragma once

#include <optional>
#include <vector>

#include "core/finding.hpp"
#include "core/lua.hpp"
#include "torch/diagnosis.hpp"
#include "torch/packages.hpp"

namespace torch_env::torch {

// PyTorch's own index, or the site's mirror of it, for a label such as cu121.
std::string index_url(Lua& lua, const std::string& label);

struct Remedies {
    loader::System& system;
    Lua& lua;
    const program::Interpreter& python;
    const Build& build;

    // Replaces torch, and torchvision and torchaudio with it, by a build for `platform`.
    Fix replace_torch(const Platform& platform) const;
    // The latest torch for the same accelerator.
    Fix later_torch() const;
    // The same release again, from where it came.
    Fix reinstall_torch() const;
    // Replaces a package by the release of it that goes with this torch.
    Fix fit_to_torch(const std::string& name) const;
    Fix mend_gap(const Gap& gap) const;
    // Empty where no package is at fault.
    std::optional<Fix> mend_fault(const Diagnosis& diagnosis) const;

  private:
    std::string installed_version() const;
    Fix reinstall(const Owner& owner) const;
    Fix restore_requirements() const;
    Fix update(const Owner& owner) const;
    std::optional<Fix> mend_missing(const std::string& library) const;
    Fix mend_package(const Diagnosis& diagnosis, const Owner& owner) const;
};

}  // namespace torch_env::torch
