// A cheap look at what a job's command and its scripts say.
#pragma once

#include "job/request.hpp"

namespace torch_env {

// The command's words, and the start of each file that one of the first few names.
std::string command_text(const Request& request);

// Whether a word is a Python, a script or a launcher, which a program that we do not know may start.
bool mentions_python(const Strings& command);

}  // namespace torch_env
