// torch-env inside: reads a shell script in a user's image, for the torch-env that has entered it.
#include <iostream>
#include <iterator>

#include "cli/subcommands.hpp"
#include "nested/script_in_image.hpp"
#include "pipeline/flow.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::cli {

Subcommand inside_command() {
    return {"inside", "", {}, "", [](const Arguments& /*arguments*/) -> int {
                const std::string question(std::istreambuf_iterator<char>(std::cin), {});
                print_output(nested::answer_about_script(question, pipeline::prepare));
                return exit_code::may_run;
            }};
}

}  // namespace torch_env::cli
