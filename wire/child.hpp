// Runs a child process to its end or to a deadline.
#pragma once

#include <functional>

#include "wire/deadline.hpp"
#include "wire/text.hpp"

namespace torch_env {

// Where a child finds its shared descriptor.
inline constexpr int child_shared_descriptor = 3;

// What becomes of the processes that a child leaves behind.
enum class Strays {
    end,
    stay,       // if it exits by itself and in time, as they would after a `module load`
    unwatched,  // only its process group is ended, which saves a process and a copy of our memory
};

struct Child {
    Strings arguments;  // the first is the path of the program; PATH is not searched
    Strings environment;
    std::string directory;  // empty: ours
    std::string_view input;
    int shared_descriptor = -1;
    std::function<void()> meanwhile;  // work to do while the child runs; it is not charged to the deadline
    Strays strays = Strays::end;
};

struct ProcessOutcome {
    std::string output;
    std::string errors;
    int exit_code = -1;  // -1 unless it exited by itself
    int signal = 0;
    bool timed_out = false;
    int start_error = 0;  // errno, if the program could not be started
    std::chrono::milliseconds time_limit{};

    bool succeeded() const { return exit_code == 0; }
    // "exited with 3", "was killed by signal 4 (Illegal instruction)", "did not finish in time (the limit was
    // 30 s)"
    std::string ending() const;
};

// The child gets no other descriptor, default signal handling and a process group of its own, which is killed
// afterwards, or when this process dies. Output past 16 MiB is dropped.
ProcessOutcome run_child(const Child& request, Deadline deadline);

// As execve takes them.
std::vector<char*> c_array(const Strings& strings);

}  // namespace torch_env
