// Commands that only adjust something and then run the rest of their line: env, nice, numactl and the like.
#pragma once

#include <optional>

#include "program/command.hpp"

namespace torch_env::program {

// The command that `words` goes on to run, with what `env` changes noted in `program`. Nothing if the first
// word is no such prefix, or has an option that we cannot follow.
std::optional<Strings> strip_prefix(const Strings& words, Program& program);

}  // namespace torch_env::program
