// What a `pip install` asks for, on its line and in its files of requirements.
#pragma once

#include "batch/shell.hpp"

namespace torch_env::batch {

struct Asked {
    // What makes pip fail before it installs anything.
    struct Fault {
        Mistake::Kind kind;
        program::Place place;
        std::string path;  // of a missing file
        std::string as_written;
    };
    Strings requirements;   // each starts with a distribution's name: "numpy>=1.24"
    bool replaces = false;  // what is installed already
    std::optional<Fault> fault;
    int files = 0;
};

// Nothing if it has no fault and may install anything else, as from a folder or an address.
std::optional<Asked> read_install(Shell& shell, const program::Program& pip);

}  // namespace torch_env::batch
