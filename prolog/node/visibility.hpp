// Which devices a vendor's runtime will show a process, given its *_VISIBLE_DEVICES variables.
#pragma once

#include <string>
#include <vector>

#include "core/environment.hpp"
#include "node/accelerators.hpp"

namespace torch_env::node {

struct Visibility {
    Devices openable;  // what the runtime counts before any variable applies
    Devices visible;   // the program's device 0, 1, ...
    // False when the variable selects in a way that only the driver can resolve (a slice, or an index
    // among unlike GPUs). The program then gets some of `openable`, and `visible` is a guess.
    bool exact = true;
    Strings filters;  // the variables that applied, in order
    std::string why;  // the last of them left nothing, as a clause: "it is empty"
};

// The variables that the stack's runtime reads, in order.
Strings filters_of(Stack stack, const Environment& environment);

Visibility visible_devices(const Inventory& inventory, const Environment& environment);

// What a filter makes of a list of devices.
struct Selection {
    std::vector<std::size_t> positions;
    std::string why;  // it ended early
    bool exact = true;
};

// Every runtime reads an index as strtol does: "1gpu2" is 1.
Result<std::size_t> by_index(const std::string& entry, const Devices& devices);

enum class Dialect {
    cuda,  // a repeat empties the list, and a change between indexes and UUIDs ends it
    rocm,  // a repeat ends it
};

// CUDA's form, which others have copied: indexes or UUID prefixes, up to the first that names nothing.
Selection select_gpus(const std::string& value, const Devices& devices, Dialect dialect);

}  // namespace torch_env::node
