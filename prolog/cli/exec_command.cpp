#include "cli/exec_command.hpp"

#include "cli/command_line.hpp"
#include "core/files.hpp"
#include "core/printable.hpp"
#include "core/process.hpp"

namespace torch_env::cli {

int exec_command(const pipeline::Request& request, const Environment& environment) {
    constexpr int cannot_execute = 126;
    constexpr int not_found = 127;
    const std::string& name = request.command.front();
    const auto path = contains(name, "/") ? name : find_program(name, environment, request.directory);
    const Error error = path ? exec_program(*path, request.command, environment)
                             : Error{Cause::missing, name + ": command not found"};
    print_report(concat("torch-env: ", printable(error.message), '\n'));
    return error.cause == Cause::missing ? not_found : cannot_execute;
}

}  // namespace torch_env::cli
