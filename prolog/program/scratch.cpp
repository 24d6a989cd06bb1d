#include "program/scratch.hpp"

#include <cstdlib>
#include <filesystem>

namespace torch_env::program {

Scratch::Scratch(const Environment& environment) {
    for (const std::string& parent :
         Strings{"/tmp", "/dev/shm", environment.find("TMPDIR").value_or("/tmp")}) {
        if (std::string folder = parent + "/torch-env-trial.XXXXXX"; mkdtemp(folder.data()) != nullptr) {
            path_ = folder;
            return;
        }
    }
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace torch_env::program
