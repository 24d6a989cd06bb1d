// The imports that have passed on this host. An entry can only spare a trial, and so never refuses a job.
#pragma once

#include <cstddef>
#include <optional>

#include "core/text.hpp"

namespace torch_env::imports {

struct Pass {
    std::string gap;       // a clause, if some imports are of a kind that cannot be tried
    std::size_t done = 0;  // how many of the imports it covers, from the first on
    Strings libraries;     // the files that the imports loaded
};

// `state` is all that the outcome rests on. Only its digest is kept. Nothing comes of a damaged entry.
std::optional<Pass> recall(const std::string& state);
// Does nothing if it cannot.
void remember(const std::string& state, const Pass& pass);

}  // namespace torch_env::imports
