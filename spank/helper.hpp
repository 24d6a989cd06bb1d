// Starts `torch-env plugin`, which decides everything, and reads its answers.
#pragma once

#include "options.hpp"

namespace torch_env::spank {

struct Reply {
    std::optional<protocol::Answer> answer;  // the last one
    std::string trouble;                     // a clause, unless that answer is complete
};

// Copies an array that a null ends, as an environment.
Strings strings_of(char** array);

// `board` is the file that the tasks of a node share, or -1.
Reply ask_helper(protocol::Question question, const PluginSettings& settings, int board);

// To the job's standard error and nowhere else. A closed pipe does not end the process.
void tell_user(const std::string& text);

}  // namespace torch_env::spank
