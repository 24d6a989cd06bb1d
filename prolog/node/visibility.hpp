// Which devices a vendor's runtime will show a process, given its *_VISIBLE_DEVICES variables.
#pragma once

#include <string>
#include <vector>

#include "core/environment.hpp"
#include "node/accelerators.hpp"

namespace torch_env::node {

struct Visibility {
    std::vector<Accelerator> openable;  // what the runtime counts before any variable applies
    std::vector<Accelerator> visible;   // the program's device 0, 1, ...
    // False when the variable selects in a way that only the driver can resolve (a MIG slice, or an index
    // among unlike GPUs). The program then gets some of `openable`, and `visible` is a guess.
    bool exact = true;
    Strings filters;        // the variables that applied, in order
    std::string hidden_by;  // the one that left nothing
    std::string why;        // a clause: "it is empty"
};

// The variables that the stack's runtime reads, in order.
Strings filters_of(Stack stack, const Environment& environment);

Visibility visible_devices(const Inventory& inventory, const Environment& environment);

inline constexpr const char* ascend_filter = "ASCEND_RT_VISIBLE_DEVICES";

}  // namespace torch_env::node
