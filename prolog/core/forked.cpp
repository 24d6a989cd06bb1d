#include "core/forked.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "wire/exit_code.hpp"

namespace torch_env {

ProcessOutcome run_forked(const std::function<int()>& work, std::chrono::seconds limit) {
    // An ignored SIGCHLD would lose the child's status.
    const auto inherited = std::signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0) {
        std::signal(SIGALRM, SIG_DFL);
        alarm(static_cast<unsigned>(limit.count()));
        try {
            _exit(work());
        } catch (...) {
            _exit(exit_code::our_failure);  // it must not unwind into the parent's code
        }
    }
    ProcessOutcome outcome;
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        outcome.start_error = errno;
    } else if (WIFSIGNALED(status)) {
        outcome.signal = WTERMSIG(status);
        outcome.timed_out = outcome.signal == SIGALRM;
    } else {
        outcome.exit_code = WEXITSTATUS(status);
    }
    std::signal(SIGCHLD, inherited);
    return outcome;
}

}  // namespace torch_env
