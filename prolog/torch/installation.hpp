// A torch together with the interpreter that would import it.
#pragma once

#include <string>

#include "core/text.hpp"
#include "torch/build.hpp"

namespace torch_env::torch {

struct Python {
    std::string executable;      // sys.executable, links unresolved, so that it starts in its venv
    Strings search_path;         // sys.path, as the job will have it
    Strings extension_suffixes;  // importlib.machinery.EXTENSION_SUFFIXES
    std::string directory;       // the job's working directory
};

struct Installation {
    Python python;
    Build build;
};

// A package with compiled parts that the job imports.
struct CompiledImport {
    std::string module;  // "torchvision"
    std::string path;    // its folder, or the file of a top-level extension module
    bool certain = false;
    std::string imported_at;  // "train.py:3"
};

}  // namespace torch_env::torch
