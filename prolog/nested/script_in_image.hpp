// A shell script behind `apptainer exec` is read by a torch-env inside the image, which sees the job's files.
#pragma once

#include "container/way_in.hpp"
#include "nested/script_commands.hpp"
#include "packages/program.hpp"

namespace torch_env::nested {

struct ScriptInImage {
    // Proof if the script must fail, and policy if it may end well with its work undone.
    Findings findings;
    // The paths, as the container has them, whose content or absence the findings rest on.
    Strings present;
    Strings absent;
};

// Of a Python in an image that was entered without its devices. Only a fault of the command or of its imports
// stays certain.
Findings check_in_image(const packages::ProgramFacts& facts, Lua& lua);

// From outside.
Result<ScriptInImage> ask_about_script(const container::WayIn& way, const Job& job);

// From inside, as `torch-env inside`: the answer to the question that the former has sent.
std::string answer_about_script(const std::string& question, Prepare prepare);

}  // namespace torch_env::nested
