// From the first thing that ld.so trips over to the cause behind it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "torch/forecast.hpp"

namespace torch_env::torch {

struct Diagnosis {
    Fault fault;  // failure.library is filled in where the provider of a symbol could be told
    Strings all_missing;
    // torch's own copy of a library in the fault, which lost to another.
    std::optional<loader::Library> hidden;

    enum class Mismatch { none, release, old_abi, new_abi };
    Mismatch mismatch = Mismatch::none;  // of a package with this torch; the ABI is the package's
};

Diagnosis diagnose(loader::System& system, const Installation& torch, const Environment& environment,
                   const Fault& fault);

// A library that loads, but not from the installation of another that it was released with.
struct MixedPair {
    loader::Library kept;
    loader::Library stranger;
};

std::vector<MixedPair> mixed_pairs(loader::System& system, const ImportModel& model);

// What makes an installation fail before or after ld.so has its say.
struct Gap {
    enum class Kind { other_python, other_machine, no_core_module, no_version, no_requirement };

    Kind kind = Kind::no_core_module;
    std::string subject;  // the file that is there instead, or the module that is not
};

std::optional<Gap> find_gap(loader::System& system, const Installation& torch);

}  // namespace torch_env::torch
