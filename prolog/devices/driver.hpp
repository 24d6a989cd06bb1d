// Whether the node's driver, and the library that the program would reach it through, can serve its torch.
#pragma once

#include <array>
#include <string>

#include "devices/device.hpp"
#include "loader/system.hpp"
#include "torch/build.hpp"

namespace torch_env::devices {

extern const Check driver_too_old;
extern const Check driver_architecture;
extern const Check driver_mismatch;

// A file that stands for a vendor's `driver_library`.
struct DriverLibrary {
    std::string path;
    std::string version;   // from the name of the file that it links to; may be empty
    std::string variable;  // LD_LIBRARY_PATH or LD_PRELOAD, unless it is the system's
    std::string entry;     // of that variable
    bool stub = false;
    bool compat = false;        // of a package that lets a newer library serve an older driver
    std::vector<int> branches;  // of the drivers that such a package says that it serves

    bool excludes_driver(const Version& driver) const {
        return !branches.empty() && std::ranges::count(branches, driver.part(0)) == 0;
    }
};

inline constexpr std::array system_folders{"/usr/lib64",
                                           "/usr/lib/x86_64-linux-gnu",
                                           "/usr/lib/aarch64-linux-gnu",
                                           "/usr/lib/powerpc64le-linux-gnu",
                                           "/lib64",
                                           "/usr/lib"};

// The file that a program gets for a driver library's name. For a node that is not this machine, only the
// environment's own folders are searched here, and the system's under its sysroot.
Result<DriverLibrary> find_driver_library(Stack stack, const std::string& name, const node::Source& source,
                                          const Environment& environment, loader::System& system);

struct DriverFacts {
    const DeviceFacts& device;
    const Platform& platform;
    // ErrorKind::missing if there is none; any other cause if we cannot tell.
    Result<DriverLibrary> library;

    // The program's, if it is known and is built for this stack.
    const torch::Build* torch = nullptr;
    Result<Strings> architectures;  // that torch has code for
    node::Devices gpus;             // that the program may get, each with its architecture if known

    Deadline deadline = Deadline::in(std::chrono::seconds(5));  // for the vendor's tools
};

// A script can still mend its search path before it starts torch.
Basis library_basis(const DriverFacts& facts);

// Adds where the library comes from, and how to be rid of it.
Finding library_finding(const DriverFacts& facts, const DriverLibrary& library, Finding finding);

}  // namespace torch_env::devices
