#include "core/process.hpp"

#include <unistd.h>

#include <cerrno>

namespace torch_env {

Result<ProcessOutcome> run_process(const ProcessRequest& request, Deadline deadline) {
    const std::string& program = request.arguments.at(0);
    ProcessOutcome outcome = run_child({request.arguments, request.environment.entries(), request.directory,
                                        request.input, request.shared_descriptor, request.meanwhile},
                                       deadline);
    if (outcome.start_error != 0) {
        return system_failure(program, outcome.start_error);
    }
    return outcome;
}

Error exec_program(const std::string& path, const Strings& arguments, const Environment& environment) {
    const Strings entries = environment.entries();
    // execvpe, unlike execve, hands a script with no #! line to the shell.
    execvpe(path.c_str(), c_array(arguments).data(), c_array(entries).data());
    return system_failure(path, errno).value();
}

}  // namespace torch_env
