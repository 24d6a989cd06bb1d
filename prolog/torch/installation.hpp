// A torch together with the interpreter that would import it.
#pragma once

#include <string>

#include "core/text.hpp"
#include "program/interpreter.hpp"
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

// Each is empty without an interpreter, a torch, or a readable version.py.
std::optional<Build> build_of(const program::Interpreter* interpreter);
// What it can drive: a CPU build with torch_npu is for Ascend.
std::optional<Platform> platform_of(const program::Interpreter* interpreter);

// Fails if the interpreter has no torch, or one without a readable version.py.
Result<Installation> installation_of(const program::Program& program,
                                     const program::Interpreter& interpreter);

}  // namespace torch_env::torch
