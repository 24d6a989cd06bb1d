// Really imports installed packages in the job's interpreter, and leaves no trace.
#pragma once

#include "program/interpreter.hpp"

namespace torch_env::program {

// Calls `name`.`name`(arguments) of the probe, with the job's flags, environment and sys.path, less the
// script's own folder. Its working directory and home are an empty folder, which is removed afterwards. The
// user's code is never run: where it would have been, the answer has a "withheld" record, after which a
// failure proves nothing.
Result<ProcessOutcome> run_trial(const Program& program, const Interpreter& interpreter,
                                 const Environment& environment, std::string_view name,
                                 const Strings& arguments, Deadline deadline);

}  // namespace torch_env::program
