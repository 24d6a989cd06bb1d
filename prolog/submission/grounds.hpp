// What a finding rests on, and so whether the submit host sees it as the nodes will.
#pragma once

#include <optional>
#include <string>

#include "job/job.hpp"
#include "submission/shared_files.hpp"

namespace torch_env::submission {

bool needs_libraries(const Finding& finding, const Job& command);
bool needs_imports(const Finding& finding);

// The module whose absence a finding rests on; empty if it rests on no package, and nothing if on many.
std::optional<std::string> absent_module(const Finding& finding);

// Why the node may see the files that a finding rests on otherwise than this host; empty if it cannot.
std::string doubt_about(const Finding& finding, const Job& command, const SharedFiles& shared,
                        const Strings& searched);

}  // namespace torch_env::submission
