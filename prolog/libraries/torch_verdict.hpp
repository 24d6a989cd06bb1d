// Judges a known torch: forecast, then for each fault a confirmation, a weight and a fix.
#pragma once

#include "libraries/libraries.hpp"
#include "libraries/load_finding.hpp"
#include "torch/installation.hpp"

namespace torch_env::libraries {

// `loaded` comes from note_module_folders. A torch whose version.py is unreadable has no version.
LibraryOutcome judge_torch(loader::System& system, const LibraryRequest& request,
                           const program::Interpreter& interpreter, const torch::Installation& torch,
                           const Environment& loaded);

// Names the rule that finds a library, and the module or package that it belongs to.
DescribeLibrary library_describer(loader::System& system, const LibraryRequest& request);

}  // namespace torch_env::libraries
