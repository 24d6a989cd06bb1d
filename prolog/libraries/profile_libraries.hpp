// What a profile must provide when nothing is known of the program that will run under it.
#pragma once

#include "job/job.hpp"

namespace torch_env::libraries {

// Whether it fails to, with no torch at hand that brings all it needs. Looks for no fix.
bool profile_falls_short(const Job& job);

Findings check_profile_libraries(const Job& job);

}  // namespace torch_env::libraries
