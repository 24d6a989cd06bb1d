#include "wire/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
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

// A pipe, since `ulimit -f` applies to a file in memory too. Our own reader keeps SIGPIPE away.
struct Input {
    std::string_view rest;
    Pipe pipe;

    // As much as there is room for.
    void feed() {
        fcntl(pipe.writer.get(), F_SETFL, O_NONBLOCK);
        const ssize_t count = write(pipe.writer.get(), rest.data(), rest.size());
        rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        if (rest.empty()) {
            pipe.writer = Descriptor();
        }
    }
};

// However the pipe's holder dies, its ends close, and the first to do so has the kernel kill the whole group.
// PR_SET_PDEATHSIG reaches only the child itself.
void tie_group_to(const Pipe& lifeline, pid_t group) {
    for (const int end : {lifeline.reader.get(), lifeline.writer.get()}) {
        fcntl(end, F_SETOWN, -group);
        fcntl(end, F_SETSIG, SIGKILL);
        fcntl(end, F_SETFL, O_ASYNC);
    }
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

[[noreturn]] void report_failure(int pipe) {
    const int error_number = errno;
    [[maybe_unused]] const ssize_t ignored = write(pipe, &error_number, sizeof error_number);
    _exit(127);
}

// From here to `start`, the code runs in a copy of a threaded process, so it makes system calls only.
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
    report_failure(target);
}

// Each death hands us that process's own children. One that is stuck in a file system is given up.
void end_descendants() {
    for (int round = 0; round < 1000 && waitpid(-1, nullptr, WNOHANG) >= 0; ++round) {
        std::array<char, 4096> list{};
        const Descriptor file(open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC));
        if (read(file.get(), list.data(), list.size() - 1) < 0) {
            return;
        }
        char* rest = list.data();
        while (const auto child = static_cast<pid_t>(std::strtol(rest, &rest, 10))) {
            // That tells too whether it is ours: /proc may be of another namespace.
            if (waitpid(child, nullptr, WNOHANG) == 0) {
                kill(child, SIGKILL);
            }
        }
        usleep(1000);
    }
}

// Tells a keeper to end all. Slurm and terminals send it to nobody.
constexpr int cut_short = SIGPWR;

// A keeper stands between us and the child, adopts its orphans, outlives us, and ends as the child did.
[[noreturn]] void become_keeper(Launch launch, Strays strays) {
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, cut_short);
    std::signal(SIGCHLD, SIG_DFL);
    const bool is_wanted = getppid() == std::exchange(launch.parent, getpid());
    const pid_t child = is_wanted ? fork() : -1;
    if (child == 0) {
        become_child(launch);
    } else if (child < 0) {
        report_failure(launch.failure_pipe);
    }
    close_from(0);
    const Pipe lifeline;
    tie_group_to(lifeline, child);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, cut_short);
    int status = 0;
    pid_t ended = 0;
    while (ended != child && (ended > 0 || sigwaitinfo(&awaited, nullptr) != cut_short)) {
        ended = waitpid(-1, &status, WNOHANG);
    }
    if (strays == Strays::stay && ended == child && WIFEXITED(status)) {
        tie_group_to(lifeline, 0);
    } else {
        kill(-child, SIGKILL);
        end_descendants();
    }
    if (ended == child && WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0);
        std::signal(WTERMSIG(status), SIG_DFL);
        sigemptyset(&awaited);
        sigaddset(&awaited, WTERMSIG(status));
        sigprocmask(SIG_UNBLOCK, &awaited, nullptr);
        std::raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

// Copying slurmstepd's memory for each of a node's tasks would cost more than the helper's whole start.
[[gnu::noinline]] pid_t start_without_copy(const Launch& launch) {
    const pid_t child = vfork();  // NOLINT(*vfork)
    if (child == 0) {
        become_child(launch);  // NOLINT(*Vfork)
    }
    return child;
}

// No handler of ours may run in the new process. Gives -1 and errno on failure.
pid_t start(const Launch& launch, Strays strays) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    const pid_t started = strays == Strays::unwatched ? start_without_copy(launch) : fork();
    if (started == 0) {
        become_keeper(launch, strays);
    }
    sigprocmask(SIG_SETMASK, &before, nullptr);
    return started;
}

// Leaves the child unreaped, which keeps its process group id ours to signal.
bool has_ended(pid_t child) {
    siginfo_t state{};
    return waitid(P_PID, static_cast<id_t>(child), &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           state.si_pid != 0;
}

// Returns whether the child ended in time. A grandchild may hold the pipes open, so their end is not its end:
// that is looked for soon after they last stirred, and then ever more seldom.
bool collect(pid_t child, Input& input, std::array<int, 3> pipes, const std::array<std::string*, 3>& sinks,
             Deadline deadline) {
    std::array<pollfd, 4> watched{
        {{pipes[0], POLLIN, 0}, {pipes[1], POLLIN, 0}, {pipes[2], POLLIN, 0}, {-1, POLLOUT, 0}}};
    std::array<char, 16384> buffer;
    bool ended = false;
    for (int quiet = 0;;) {
        if (!ended && has_ended(child)) {
            ended = true;
            deadline = Deadline::in(1s);  // for what it has left in the pipes
        }
        if (deadline.passed()) {
            return ended;
        }
        const std::chrono::nanoseconds first_pause = watched[0].fd < 0 && watched[1].fd < 0 ? 50us : 20ms;
        const timespec timeout = as_timespec(
            ended ? 0ns : std::min<std::chrono::nanoseconds>(first_pause * (1 << quiet), deadline.nap()));
        watched[3].fd = input.pipe.writer.get();
        const int ready = ppoll(watched.data(), watched.size(), &timeout, nullptr);
        if (ready == 0 && ended) {
            return true;
        }
        quiet = ready > 0 ? 0 : std::min(quiet + 1, 15);
        if (std::exchange(watched[3].revents, 0) != 0) {
            input.feed();
        }
        for (std::size_t i = 0; i < sinks.size(); ++i) {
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
}

// A child stuck in a dead file system cannot be reaped; waiting for it would hang us too.
std::optional<int> kill_and_reap(pid_t child, int signal) {
    kill(-child, signal);
    kill(child, signal);
    int status = 0;
    for (const Deadline patience = Deadline::in(2s); !patience.passed(); usleep(1000)) {
        const pid_t reaped = waitpid(child, &status, WNOHANG);
        if (reaped != 0) {
            return reaped == child ? std::optional(status) : std::nullopt;
        }
    }
    return std::nullopt;
}

// A process that stays would die of SIGPIPE if it wrote and nobody read.
void discard_the_rest(const Descriptor& reader) {
    pollfd state{reader.get(), POLLIN, 0};
    if (poll(&state, 1, 0) == 0 || (state.revents & POLLHUP) == 0) {
        run_child({{"/bin/sh", "-c", "exec >/dev/null 2>&1; cat <&3 &"},
                   {},
                   "/",
                   "",
                   reader.get(),
                   {},
                   Strays::stay},
                  Deadline::in(2s));
    }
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
        const auto tenths = (time_limit.count() + 50) / 100;
        const bool is_whole = tenths >= 95 || tenths % 10 == 0;
        return "did not finish in time (the limit was " +
               (is_whole ? std::to_string((tenths + 5) / 10)
                         : std::to_string(tenths / 10) + '.' + std::to_string(tenths % 10)) +
               " s)";
    }
    const bool was_cut = std::max(output.size(), errors.size()) >= output_limit;
    return (was_cut
                ? "wrote more than the " + std::to_string(output_limit >> 20U) + " MiB that are read, and "
                : "") +
           (signal != 0 ? "was killed by signal " + std::to_string(signal) + " (" + strsignal(signal) + ")"
                        : "exited with " + std::to_string(exit_code));
}

ProcessOutcome run_child(const Child& request, Deadline deadline) {
    ProcessOutcome outcome;
    outcome.time_limit = deadline.left();
    Input input{request.input};
    const Descriptor shared =
        request.shared_descriptor < 0 ? Descriptor() : private_copy(request.shared_descriptor);
    Pipe output;
    Pipe errors;
    Pipe failures;
    const Pipe lifeline;
    if (!input.pipe || !output || !errors || !failures || !lifeline) {
        outcome.start_error = errno;
        return outcome;
    }
    const Launch launch{c_array(request.arguments),
                        c_array(request.environment),
                        request.directory.c_str(),
                        {input.pipe.reader.get(), output.writer.get(), errors.writer.get(), shared.get()},
                        failures.writer.get(),
                        getpid()};
    const pid_t child = start(launch, request.strays);
    if (child < 0) {
        outcome.start_error = errno;
        return outcome;
    }
    const bool has_keeper = request.strays != Strays::unwatched;
    if (!has_keeper) {
        tie_group_to(lifeline, child);
    }
    input.feed();
    for (Pipe* pipe : {&output, &errors, &failures}) {
        pipe->writer = Descriptor();
    }

    if (request.meanwhile) {
        const auto left = deadline.left();
        request.meanwhile();
        deadline = Deadline::in(left);
    }

    std::string launch_failure;
    outcome.timed_out =
        !collect(child, input, {output.reader.get(), errors.reader.get(), failures.reader.get()},
                 {&outcome.output, &outcome.errors, &launch_failure}, deadline);
    const std::optional<int> status = kill_and_reap(child, has_keeper ? cut_short : SIGKILL);
    if (request.strays == Strays::stay && !outcome.timed_out) {
        discard_the_rest(output.reader);
        discard_the_rest(errors.reader);
    }
    if (launch_failure.size() == sizeof outcome.start_error) {
        std::memcpy(&outcome.start_error, launch_failure.data(), sizeof outcome.start_error);
    } else if (status && !outcome.timed_out) {
        outcome.exit_code = WIFEXITED(*status) ? WEXITSTATUS(*status) : -1;
        outcome.signal = WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
    }
    return outcome;
}

}  // namespace torch_env
