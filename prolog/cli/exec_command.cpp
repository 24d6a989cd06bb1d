#include "cli/exec_command.hpp"

#include "cli/command_line.hpp"
#include "core/files.hpp"
#include "core/printable.hpp"
#include "core/process.hpp"

namespace torch_env::cli {

int exec_command(const std::optional<std::string>& path, const Strings& command,
                 const Environment& environment) {
    constexpr int cannot_execute = 126;
    constexpr int not_found = 127;
    const Error error = path ? exec_program(*path, command, environment)
                             : Error{ErrorKind::missing, command.front() + ": command not found"};
    print_report(own_line(error.message));
    return error.kind == ErrorKind::missing ? not_found : cannot_execute;
}

int exec_command(const Request& request, const Environment& environment) {
    const std::string& name = request.command.front();
    return exec_command(contains(name, "/") ? name : find_program(name, environment, request.directory),
                        request.command, environment);
}

}  // namespace torch_env::cli
