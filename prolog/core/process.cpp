#include "core/process.hpp"

#include <unistd.h>

#include <cerrno>

#include "core/files.hpp"

namespace torch_env {

Result<ProcessOutcome> run_process(const ProcessRequest& request, Deadline deadline) {
    const std::string& program = request.arguments.at(0);
    ProcessOutcome outcome =
        run_child({request.arguments, request.environment.entries(), request.directory, request.input,
                   request.shared_descriptor, request.meanwhile, request.strays},
                  deadline);
    if (outcome.start_error != 0) {
        return system_failure(program, outcome.start_error);
    }
    return outcome;
}

Result<std::string> output_of(const ProcessRequest& request, Deadline deadline) {
    Result<ProcessOutcome> outcome = run_process(request, deadline);
    if (!outcome) {
        return failure(outcome.error());
    }
    if (!outcome->succeeded()) {
        const Strings said = split(outcome->errors, '\n');
        return failure(outcome->timed_out ? ErrorKind::timeout : ErrorKind::other, "{} {}{}",
                       file_name(request.arguments.front()), outcome->ending(),
                       said.empty() ? "" : ": " + said.front());
    }
    return std::move(outcome->output);
}

Error exec_program(const std::string& path, const Strings& arguments, const Environment& environment) {
    const Strings entries = environment.entries();
    // execvpe, unlike execve, hands a script with no #! line to the shell.
    execvpe(path.c_str(), c_array(arguments).data(), c_array(entries).data());
    return system_failure(path, errno).value();
}

}  // namespace torch_env
