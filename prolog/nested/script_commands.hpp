// A shell script as the Python commands that it will run.
#pragma once

#include "job/job.hpp"

namespace torch_env::nested {

// The flow, or its first half. It is handed in, since it is the flow that asks about the jobs inside a job.
using Prepare = Job (*)(Session& session, Machine& machine, Request request);

// One that may lead to Python, and that no person is there to type.
bool is_shell_script(const Job& job);

// Fills in the job's `reading` and `commands`. Each has its modules loaded and its interpreter asked.
void read_commands(Job& job, Prepare load);

// The Pythons with a torch that the script starts without srun, and the one that is active where the reading
// stopped. One that imports no torch counts only if none does.
std::vector<Job> pythons_with_torch(const Job& job, Prepare load);

// Where an earlier line may put something that this Python would find in `folders`, or looks for in vain. The
// path is empty if only the job knows it.
std::optional<std::string> changed_import(const batch::Command& line, const program::Program& program,
                                          const program::Interpreter& python, const Strings& folders);

// The key of the evidence that names a script's line.
inline constexpr const char* run_at = "run_at";

// "line 4 of the job script". Empty for a command that is part of no script.
std::string line_text(const program::Place& place);

// The same without the folder, which may have come from a variable; and that before a clause.
std::string short_line_text(const program::Place& place);
std::string at_line(const program::Place& place, const std::string& text);

// The finding for something that a script names, and that is not there.
Finding describe_mistake(const batch::Mistake& mistake, bool ends_job);

// Code on the command line, or none at all: a banner, or a question that the script asks.
bool is_snippet(const Job& command);

// The line that a report names for all that cannot be judged. Null if there is none.
const batch::Unjudged* first_unjudged(const batch::Reading& reading);

// One set from the findings of each command. A fault stays a refusal only if it dooms the job as a whole.
Findings combine_commands(const Job& job, std::vector<Findings> of_each);
}  // namespace torch_env::nested
