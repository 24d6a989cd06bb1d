#include "cli/exec_command.hpp"

#include "cli/command_line.hpp"
#include "core/files.hpp"
#include "core/process.hpp"

namespace torch_env::cli {

int exec_command(const Request& request, const Environment& environment) {
    constexpr int cannot_execute = 126;
    constexpr int not_found = 127;
    const std::string& name = request.command.front();
    const auto path = contains(name, "/") ? name : find_program(name, environment, request.directory);
    const Error error = path ? exec_program(*path, request.command, environment)
                             : Error{ErrorKind::missing, name + ": command not found"};
    print_report(own_line(error.message));
    return error.kind == ErrorKind::missing ? not_found : cannot_execute;
}

}  // namespace torch_env::cli
