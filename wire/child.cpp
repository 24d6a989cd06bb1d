#include "wire/child.hpp"

#include <fcntl.h>
#include <linux/memfd.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "wire/descriptor.hpp"

namespace torch_env {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t output_limit = std::size_t{16} << 20U;
// Our own descriptors are moved up here, so that installing the child's 0 to 3 overwrites none of them.
constexpr int first_private_descriptor = child_shared_descriptor + 2;

Descriptor private_copy(int descriptor) {
    return Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, first_private_descriptor));
}

struct Pipe {
    Descriptor reader;
    Descriptor writer;

    Pipe() {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) == 0) {
            reader = private_copy(Descriptor(ends[0]).get());
            writer = private_copy(Descriptor(ends[1]).get());
        }
    }
    explicit operator bool() const { return reader && writer; }
};

// A file in memory, not a pipe: writing it can neither block nor raise SIGPIPE.
Descriptor input_file(std::string_view content) {
    // glibc has no function for it before 2.27.
    const Descriptor file(static_cast<int>(syscall(SYS_memfd_create, "torch-env-input", MFD_CLOEXEC)));
    const bool filled = file && write_all(file.get(), content) && lseek(file.get(), 0, SEEK_SET) == 0;
    return filled ? private_copy(file.get()) : Descriptor();
}

struct Launch {
    std::vector<char*> arguments;
    std::vector<char*> environment;
    const char* directory;
    std::array<int, 4> descriptors;  // become 0 to 3
    int failure_pipe;
    pid_t parent;
};

void close_from(int first) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0) {
        return;
    }
#endif
    constexpr int beyond_any_we_could_have = 4096;
    for (int descriptor = first; descriptor < beyond_any_we_could_have; ++descriptor) {
        close(descriptor);
    }
}

// Runs between fork and exec in a copy of a threaded process, so it makes system calls only.
[[noreturn]] void become_child(const Launch& launch) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; ++number) {
        std::signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);

    int target = 0;
    for (const int source : launch.descriptors) {
        if (source >= 0) {
            dup2(source, target);
        } else {
            close(target);
        }
        ++target;
    }
    dup3(launch.failure_pipe, target, O_CLOEXEC);
    close_from(target + 1);

    if (getppid() == launch.parent && (*launch.directory == '\0' || chdir(launch.directory) == 0)) {
        execve(launch.arguments[0], launch.arguments.data(), launch.environment.data());
    }
    const int error_number = errno;
    [[maybe_unused]] const ssize_t ignored = write(target, &error_number, sizeof error_number);
    _exit(127);
}

// Leaves the child unreaped, which keeps its process group id ours to signal.
bool has_ended(pid_t child) {
    siginfo_t state{};
    return waitid(P_PID, static_cast<id_t>(child), &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           state.si_pid != 0;
}

// Returns whether the child ended in time. A grandchild may hold the pipes open, so their end is not its end.
bool collect(pid_t child, std::array<int, 3> pipes, const std::array<std::string*, 3>& sinks,
             Deadline deadline) {
    std::array<pollfd, 3> watched{{{pipes[0], POLLIN, 0}, {pipes[1], POLLIN, 0}, {pipes[2], POLLIN, 0}}};
    std::array<char, 16384> buffer;
    auto pause_when_closed = 50us;
    while (!deadline.passed()) {
        const bool ended = has_ended(child);
        const bool closed = watched[0].fd < 0 && watched[1].fd < 0;
        const std::chrono::nanoseconds pause = ended ? 0us : closed ? pause_when_closed : 20'000us;
        pause_when_closed = closed ? std::min(pause_when_closed * 2, 20'000us) : pause_when_closed;
        const timespec timeout{0, static_cast<long>(pause.count())};
        if (ppoll(watched.data(), watched.size(), &timeout, nullptr) == 0 && ended) {
            return true;
        }
        for (std::size_t i = 0; i < watched.size(); ++i) {
            if (std::exchange(watched.at(i).revents, 0) == 0) {
                continue;
            }
            const ssize_t count = read(watched.at(i).fd, buffer.data(), buffer.size());
            if (count <= 0) {
                watched.at(i).fd = -1;
            } else if (sinks.at(i)->size() < output_limit) {
                sinks.at(i)->append(buffer.data(), static_cast<std::size_t>(count));
            }
        }
    }
    return has_ended(child);
}

// A child stuck in a dead file system cannot be reaped; waiting for it would hang us too.
std::optional<int> kill_and_reap(pid_t child) {
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    int status = 0;
    for (const Deadline patience = Deadline::in(2s); !patience.passed(); usleep(1000)) {
        const pid_t reaped = waitpid(child, &status, WNOHANG);
        if (reaped != 0) {
            return reaped == child ? std::optional(status) : std::nullopt;
        }
    }
    return std::nullopt;
}

}  // namespace

std::vector<char*> c_array(const Strings& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) {
        pointers.push_back(const_cast<char*>(text.c_str()));
    }
    pointers.push_back(nullptr);
    return pointers;
}

std::string ProcessOutcome::ending() const {
    if (timed_out) {
        return "did not finish in time";
    }
    return signal != 0 ? "was killed by signal " + std::to_string(signal) + " (" + strsignal(signal) + ")"
                       : "exited with " + std::to_string(exit_code);
}

ProcessOutcome run_child(const Child& request, Deadline deadline) {
    ProcessOutcome outcome;
    const Descriptor input = input_file(request.input);
    const Descriptor shared =
        request.shared_descriptor < 0 ? Descriptor() : private_copy(request.shared_descriptor);
    Pipe output;
    Pipe errors;
    Pipe failures;
    if (!input || !output || !errors || !failures) {
        outcome.start_error = errno;
        return outcome;
    }
    const Launch launch{
        c_array(request.arguments), c_array(request.environment),
        request.directory.c_str(),  {input.get(), output.writer.get(), errors.writer.get(), shared.get()},
        failures.writer.get(),      getpid()};
    const pid_t child = fork();
    if (child < 0) {
        outcome.start_error = errno;
        return outcome;
    }
    if (child == 0) {
        become_child(launch);
    }
    for (Pipe* pipe : {&output, &errors, &failures}) {
        pipe->writer = Descriptor();
    }

    if (request.meanwhile) {
        const auto left = deadline.left();
        request.meanwhile();
        deadline = Deadline::in(left);
    }

    std::string launch_failure;
    outcome.timed_out = !collect(child, {output.reader.get(), errors.reader.get(), failures.reader.get()},
                                 {&outcome.output, &outcome.errors, &launch_failure}, deadline);
    const std::optional<int> status = kill_and_reap(child);
    if (launch_failure.size() == sizeof outcome.start_error) {
        std::memcpy(&outcome.start_error, launch_failure.data(), sizeof outcome.start_error);
    } else if (status && !outcome.timed_out) {
        outcome.exit_code = WIFEXITED(*status) ? WEXITSTATUS(*status) : -1;
        outcome.signal = WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
    }
    return outcome;
}

}  // namespace torch_env
