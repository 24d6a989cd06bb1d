#include "torch/labels.hpp"

#include "program/requirements.hpp"

namespace torch_env::torch {
namespace {

// A wheel's private copy has a name such as libcudart.7ec1eba6.so.12.
std::optional<Version> cudart_needed(loader::System& system, const Strings& files) {
    for (const std::string& file : files) {
        for (const std::string& name : system.file(file).needed) {
            if (name.starts_with("libcudart") && contains(name, ".so.")) {
                return Version::parse(name.substr(name.find(".so.") + 4));
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<Version> pinned_torch(loader::System& system, const program::Distribution& distribution) {
    for (const program::Requirement& wanted :
         program::requirements_in(system.text(distribution.metadata + "/METADATA"))) {
        if (wanted.name == "torch" && !wanted.is_extra && wanted.specifiers.starts_with("==")) {
            return Version::parse(wanted.specifiers.substr(2));
        }
    }
    return std::nullopt;
}

std::string other_target(loader::System& system, const program::Distribution& distribution,
                         const Strings& files, const Build& build) {
    const auto pin = pinned_torch(system, distribution);
    if (pin && pin->series() != build.release().series()) {
        return "PyTorch " + pin->str();
    }
    if (!pin || build.platform.stack != Stack::cuda) {
        return "";
    }
    const Strings parts = split(distribution.version, '+');
    if (parts.size() == 2 && parts[1].starts_with("cu") && parse_integer(parts[1].substr(2)) &&
        parts[1] != build.platform.profile_name()) {
        return parts[1];
    }
    const auto cudart = cudart_needed(system, files);
    return cudart && cudart->part(0) != build.platform.version().part(0)
               ? fmt::format("CUDA {}", cudart->part(0))
               : "";
}

}  // namespace torch_env::torch
