// torch-env inside: reads a shell script in a user's image, for the torch-env that has entered it.
#include <iostream>
#include <iterator>

#include "cli/subcommands.hpp"
#include "pipeline/script_in_image.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::cli {

Subcommand inside_command() {
    return {"inside", "", {}, "", [](const Arguments& /*arguments*/) -> int {
                print_output(pipeline::answer_about_script({std::istreambuf_iterator<char>(std::cin), {}}));
                return exit_code::may_run;
            }};
}

}  // namespace torch_env::cli
