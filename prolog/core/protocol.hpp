// The program's end of wire/protocol.hpp. The plugin prints what it is given, so the words are made here.
#pragma once

#include "core/environment.hpp"
#include "core/result.hpp"
#include "wire/protocol.hpp"

namespace torch_env::protocol {

// From standard input, with its `mistake` put into words.
Result<Question> read_question();

// The line that gives this answer to the plugin that asked.
std::string reply_to(const Question& question, Answer answer);

}  // namespace torch_env::protocol
