// One set of findings from those of a job's parts: its commands, its tasks, or the kinds of node it may get.
#pragma once

#include "core/verdict.hpp"

namespace torch_env {

struct Combined {
    Findings findings;                              // each once, in its gravest form
    std::vector<std::vector<std::size_t>> sources;  // for each of them, the parts that have it
    std::vector<bool> fails;                        // for each part, whether `enforce` would refuse it

    enum class Doom { none, some, all };
    Doom doom = Doom::none;  // how many of the parts fail
};

// Which findings count as one, besides having one id.
struct Sameness {
    bool summary = true;
    bool basis = true;
};

Combined combine(const std::vector<Findings>& parts, const Policy& policy, Sameness sameness = {});

}  // namespace torch_env
