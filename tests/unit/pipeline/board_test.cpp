#include "pipeline/board.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "support/catch.hpp"
#include "wire/descriptor.hpp"

using namespace torch_env;
using namespace std::chrono_literals;
using pipeline::Board;

namespace {

template <class Work>
pid_t start_task(const Work& work) {
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    return child;
}

}  // namespace

TEST_CASE("of many tasks, one does the work and all get its result") {
    constexpr int tasks = 8;
    const Descriptor file(memfd_create("board", 0));
    std::vector<pid_t> children(tasks);
    for (int rank = 0; rank < tasks; ++rank) {
        children[static_cast<std::size_t>(rank)] = start_task([&] {
            Board board(file.get());
            const auto result = board.await_or_take_turn("work", Deadline::in(60s));
            if (!result) {
                board.post("work", rank);
            }
            board.post(fmt::format("got {}", rank), result.value_or(rank));
        });
    }
    const Json got = Board(file.get()).gather("got", tasks, Deadline::in(60s));
    CHECK(got[0].is_number());
    CHECK(got == Json(std::vector<Json>(tasks, got[0])));
    for (const pid_t child : children) {
        waitpid(child, nullptr, 0);
    }
}

TEST_CASE("the turn of a task that dies passes on, and its half-written notice harms nobody") {
    const Descriptor file(memfd_create("board", 0));
    const pid_t doomed = start_task([&] {
        Board(file.get()).await_or_take_turn("work", Deadline::in(60s));
        lseek(file.get(), 0, SEEK_END);
        write_all(file.get(), "\nwork\t{\"half");
        raise(SIGKILL);
    });
    waitpid(doomed, nullptr, 0);

    Board board(file.get());
    const Deadline deadline = Deadline::in(60s);
    CHECK_FALSE(board.await_or_take_turn("work", deadline));
    CHECK_FALSE(deadline.passed());
    board.post("work", "whole");
    CHECK(board.read("work") == Json("whole"));
}

TEST_CASE("a task that waits sleeps until its notice comes") {
    const Descriptor file(memfd_create("board", 0));
    const pid_t late = start_task([&] {
        usleep(300'000);
        Board(file.get()).post("task 0", true);
    });
    const auto sleeps = [] {
        rusage usage{};
        getrusage(RUSAGE_THREAD, &usage);
        return usage.ru_nvcsw;
    };
    Board board(file.get());
    const long before = sleeps();
    CHECK(board.gather("task", 1, Deadline::in(60s), 60s) == Json::array({true}));
    CHECK(sleeps() - before < 10);
    waitpid(late, nullptr, 0);
}

TEST_CASE("a notice that never comes is null") {
    const Descriptor file(memfd_create("board", 0));
    Board board(file.get());
    board.post("task 1", true);
    CHECK(board.gather("task", 2, Deadline::in(10ms)) == Json{nullptr, true});
}
