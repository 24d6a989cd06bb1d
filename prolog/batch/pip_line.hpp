// What a `pip install` asks for, on its line and in its files of requirements.
#pragma once

#include "batch/shell.hpp"

namespace torch_env::batch {

struct Asked {
    Strings requirements;   // each starts with a distribution's name: "numpy>=1.24"
    bool replaces = false;  // what is installed already
    std::string absent;     // a file of requirements, as written, for want of which pip fails at once
    std::string absent_path;
    int files = 0;
};

// Nothing if it may install anything else, as from a folder or an address.
std::optional<Asked> read_install(Shell& shell, const program::Program& pip);

}  // namespace torch_env::batch
