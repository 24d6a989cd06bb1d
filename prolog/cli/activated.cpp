// torch-env activated: answers a job's shell that has entered or left an environment, with the lines to
// evaluate.
#include <unistd.h>

#include "cli/subcommands.hpp"
#include "core/files.hpp"
#include "libraries/own_libraries.hpp"
#include "program/from_folders.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::cli {
namespace {

int print_library_path(const Arguments& /*arguments*/) {
    // The shell waits for us, and an activation never read the torch on a dead file system.
    constexpr unsigned most_seconds = 10;
    alarm(most_seconds);
    const Environment environment = Environment::of_this_process();
    loader::System system;
    const program::Program python = program::python_on_path(environment, working_directory());
    const auto interpreter =
        program::interpreter_from_folders(python, environment, loader::machine_name(system.host().machine));
    const auto torch = interpreter ? torch::installation_of(python, *interpreter) : failure(Error{});
    const Environment suited =
        libraries::suit_active_torch(system, torch ? std::optional(*torch) : std::nullopt, environment);
    // In POSIX mode, `export` and a bare `unset` would end the shell for a variable that is read-only.
    for (const auto& [name, value] : environment.changes_to(suited)) {
        print_output(value ? fmt::format("declare -gx {}={}\n", name, shell_quote(*value))
                           : fmt::format("command unset {}\n", name));
    }
    return exit_code::may_run;
}

}  // namespace

Subcommand activated_command() {
    return {"activated", "", {}, "", print_library_path};
}

}  // namespace torch_env::cli
