// From a failed import to its cause and its fix. Each function leaves a finding alone that it cannot explain.
#pragma once

#include "imports/attempt.hpp"
#include "loader/process.hpp"

namespace torch_env::imports {

// In disagreement.cpp. Whether installed packages disagree in a way that no setting of the job's would mend.
bool blame_packages(const Job& job, const Blame& blame, Finding& finding);

// In surroundings.cpp. A library that does not load; and a variable without which the imports really work.
bool blame_library(const Job& job, const Setting& setting, const Blame& blame, Finding& finding);
void blame_variable(const Job& job, const Setting& setting, const Blame& blame, Finding& finding);

// In the model, after torch if the file needs that.
std::optional<loader::LoadFailure> failure_of_opening(const Job& job, const Environment& outer,
                                                      const std::string& file);

// Whether this folder of LD_LIBRARY_PATH has the libraries of another torch than the job's.
bool holds_another_torch(const Job& job, const std::string& folder);

// In cures.cpp.
bool add_known_cure(const Job& job, const std::string& error, Finding& finding);

}  // namespace torch_env::imports
