// Looks for a change of environment that cures a load failure, trying each on the model before offering it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libraries/libraries.hpp"
#include "loader/process.hpp"

namespace torch_env::libraries {

struct FixSearch {
    Environment environment;  // the one that fails
    // What still fails under another.
    std::function<std::optional<loader::LoadFailure>(const Environment&)> attempt;
    std::string success;     // "PyTorch loads"
    Strings nearby_folders;  // the installation's, where the right file may lie unsearched
};

// At most one: the least drastic that works.
std::optional<Fix> find_environment_fix(loader::System& system, const LibraryRequest& request,
                                        const FixSearch& search, const loader::LoadFailure& failure);

// Only the modules of such a fix, in the order of loading; none if it takes something else.
Strings find_modules(loader::System& system, const LibraryRequest& request, const FixSearch& search,
                     const loader::LoadFailure& failure);

// Takes the library's folder off LD_LIBRARY_PATH, or the library off LD_PRELOAD.
std::optional<Fix> find_removal(loader::System& system, const LibraryRequest& request,
                                const FixSearch& search, const loader::Library& library);

// The folders for FixSearch::nearby_folders.
Strings folders_near(loader::System& system, const program::Interpreter& interpreter,
                     const Environment& environment);

}  // namespace torch_env::libraries
