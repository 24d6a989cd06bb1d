// What the device, driver and binding checks need to know of the program and of its torch.
#pragma once

#include <optional>
#include <string>

#include "core/platform.hpp"
#include "core/text.hpp"

namespace torch_env::checks {

struct Workload {
    bool launcher = false;       // torchrun and its like, which start the workers themselves
    std::optional<int> workers;  // a launcher's, on this node, if its command line gives a number
    bool script = false;         // a shell or a shell script: it may change variables and start anything
    bool distributed = false;    // --torch-dist
};

struct TorchTarget {
    std::string version;  // 2.3.0+cu121
    Platform built_for;
    Strings architectures;  // sm_80, compute_90, gfx90a; empty: not known
    std::string python;     // its interpreter, for fixes
};

// The libcuda.so.1 that the program would load.
struct DriverLibrary {
    std::string path;      // as found; empty when the search finds none
    std::string found_by;  // "LD_LIBRARY_PATH"
};

}  // namespace torch_env::checks
