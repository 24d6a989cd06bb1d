// Code on Python's command line, which scripts use for banners and questions.
#pragma once

#include <string>

namespace torch_env::program {

// Whether it prints or tests, and is sure to do no more.
bool only_reports(const std::string& code);

}  // namespace torch_env::program
