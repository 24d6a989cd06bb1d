#include "step/fallback.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <exception>

#include "core/files.hpp"

namespace torch_env::step {

Fallback::Fallback(Deadline deadline) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return;
    }
    const Descriptor from_child(ends[0]);
    to_parent_ = Descriptor(ends[1]);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return;
    }
    to_parent_ = Descriptor();
    if (child < 0) {
        return;
    }
    pollfd news{from_child.get(), POLLIN, 0};
    while (poll(&news, 1, static_cast<int>(deadline.nap().count())) <= 0 && !deadline.passed()) {
    }
    if ((news.revents & POLLIN) == 0) {
        kill(child, SIGKILL);
        took_over_ = true;
        return;
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) {
        std::raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

Fallback::~Fallback() {
    if (to_parent_ && std::uncaught_exceptions() == 0) {
        write_all(to_parent_.get(), ".");
    }
}

}  // namespace torch_env::step
