#include "core/process.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "core/files.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"
#include "wire/descriptor.hpp"

using namespace torch_env;
using namespace std::chrono_literals;

namespace {

ProcessOutcome shell(const std::string& script, std::chrono::milliseconds limit = 60s,
                     const std::string& input = "") {
    return run_process({.arguments = {"/bin/sh", "-c", script}, .input = input}, Deadline::in(limit)).value();
}

bool ends(const std::string& pid) {
    for (const Deadline deadline = Deadline::in(60s); !deadline.passed(); std::this_thread::sleep_for(10ms)) {
        const auto status = read_file(fmt::format("/proc/{}/stat", trim(pid)));
        if (!status || contains(*status, ") Z ")) {
            return true;
        }
    }
    return false;
}

}  // namespace

TEST_CASE("a child's output, errors and ending are told apart") {
    const ProcessOutcome exited = shell("echo out; echo err >&2; exit 3");
    CHECK((exited.output == "out\n" && exited.errors == "err\n" && exited.exit_code == 3));
    CHECK(shell("kill -TERM $$").signal == SIGTERM);
}

TEST_CASE("input larger than a pipe is delivered, or may be left unread") {
    const std::string input(std::size_t{1} << 20U, 'x');
    CHECK(shell("cat", 60s, input).output == input);
    CHECK(shell("true", 60s, input).succeeded());
}

TEST_CASE("a child is stopped at the deadline") {
    const ProcessOutcome outcome = shell("trap '' TERM; sleep 600", 100ms);
    CHECK((outcome.timed_out && !outcome.succeeded()));
    CHECK(outcome.ending() == "did not finish in time (the limit was 0.1 s)");
}

TEST_CASE("output past the limit is dropped, and the ending says so") {
    CHECK(contains(shell("head -c 17M /dev/zero").ending(), "more than the 16 MiB"));
}

TEST_CASE("what a child leaves behind neither holds us up nor lives on") {
    const ProcessOutcome outcome = shell("sleep 600 & echo $!");
    CHECK((outcome.succeeded() && !outcome.timed_out));
    CHECK(ends(outcome.output));
}

TEST_CASE("a child's own children die with us, even if we are killed", "[native]") {
    const auto [strays, start] =
        GENERATE(std::pair(Strays::unwatched, "sleep"), std::pair(Strays::stay, "setsid sleep"));
    const test::TempDir folder;
    const std::string file = folder.path() + "/pid";
    const pid_t parent = fork();
    if (parent == 0) {
        // Its input ends only once the parent has set all up.
        const std::string script =
            fmt::format("cat; {} 600 & echo $! >{}; sleep 0.1; kill -KILL {}; wait", start, file, getpid());
        static_cast<void>(
            run_process({.arguments = {"/bin/sh", "-c", script}, .strays = strays}, Deadline::in(60s)));
        _exit(0);
    }
    waitpid(parent, nullptr, 0);
    CHECK(ends(read_file(file).value()));
}

TEST_CASE("what a child leaves behind stays only if it is meant to, and the child ends well", "[native]") {
    const std::string start = GENERATE("setsid ", "");
    const auto left_by = [&start](const std::string& ending, Strays strays, std::chrono::milliseconds time) {
        const std::string script =
            fmt::format("echo $({}sh -c 'echo $$; exec sleep 600 >&- 2>&-' &); {}", start, ending);
        return run_process({.arguments = {"/bin/sh", "-c", script}, .strays = strays}, Deadline::in(time))
            .value()
            .output;
    };
    const auto kept = static_cast<pid_t>(parse_integer(trim(left_by("", Strays::stay, 60s))).value());
    CHECK(contains(read_file(fmt::format("/proc/{}/cmdline", kept)).value_or(""), "600"));
    kill(kept, SIGKILL);

    CHECK(ends(left_by("", Strays::end, 60s)));
    CHECK(ends(left_by("kill $$", Strays::stay, 60s)));
    const std::string late = left_by("sleep 600", Strays::stay, 500ms);
    CHECK((late.empty() || ends(late)));
}

TEST_CASE("the time for which we are stopped does not count") {
    const pid_t child = fork();
    if (child == 0) {
        Deadline::leave_out_pauses();
        const Deadline deadline = Deadline::in(300ms);
        raise(SIGSTOP);
        _exit(deadline.passed() ? 1 : 0);
    }
    int status = 0;
    waitpid(child, &status, WUNTRACED);
    std::this_thread::sleep_for(400ms);
    kill(child, SIGCONT);
    waitpid(child, &status, 0);
    CHECK(status == 0);
}

TEST_CASE("a child inherits no descriptor") {
    const Descriptor ours(open("/dev/null", O_RDONLY));
    CHECK(shell(fmt::format("test -e /proc/self/fd/{}", ours.get())).exit_code == 1);
    CHECK(shell("test -e /proc/self/fd/1").exit_code == 0);
}

TEST_CASE("a program that is not there is an error that names it") {
    const auto run = run_process({{"/no/such/program"}}, Deadline::in(60s));
    REQUIRE_FALSE(run);
    CHECK(contains(run.error().message, "/no/such/program"));
}
