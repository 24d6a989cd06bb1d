// `uv run`, `conda run` and their kin. The environment is found from files, and from pixi's list of tasks.
// Whether the tool would first change it costs more to learn, and is asked apart.
#pragma once

#include <optional>

#include "program/command.hpp"
#include "wire/deadline.hpp"

namespace torch_env::program {

// Of the runner that the words start, as "uv run"; else empty.
std::string runner_name(const Strings& words);

// The command that the runner at `path` goes on to run. `program` gets the runner, and what it does to the
// variables and the directory. Nothing, and a reason, if the command or its environment is not known.
std::optional<Strings> through_runner(const Strings& words, const std::string& path,
                                      const Environment& environment, Program& program);

// A clause, unless the runner is sure to leave its environment as it stands. The tool is asked once a
// process, about a copy: it runs none of the user's code, writes among none of their files and fetches
// nothing.
std::string why_environment_may_change(const Runner& runner, const Environment& environment,
                                       Deadline deadline);

}  // namespace torch_env::program
