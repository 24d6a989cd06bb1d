// What the site's modules could do for a torch that does not load.
#pragma once

#include "job/job.hpp"
#include "libraries/libraries.hpp"
#include "torch/installation.hpp"

namespace torch_env::libraries {

// What the torch at hand is built for, be it the program's own or a hint.
std::optional<Platform> platform_at_hand(const Prepared& prepared);

// Both arguments must outlive it.
ModuleAdvisor module_advisor(Context& context, const Prepared& prepared);

// The modules that, by the model, cure one of the faults that `torch` has under the profile's. None for a
// torch that loads. `python` is the command that would import it.
Strings curing_modules(Context& context, const Prepared& prepared, const program::Program& python,
                       const torch::Installation& torch);

}  // namespace torch_env::libraries
