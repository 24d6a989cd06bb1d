// Searches the text of the user's code, for what a trial without that code cannot show.
#pragma once

#include <optional>
#include <string>

#include "program/command.hpp"
#include "program/script.hpp"

namespace torch_env::program {

// "train.py mentions WORD", for the first of `words` that occurs. Reads the files again, so ask only on the
// way to a finding.
std::optional<std::string> mention_of(const Program& program, const Script& script, const Strings& words);

}  // namespace torch_env::program
