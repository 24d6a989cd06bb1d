#include "wire/deadline.hpp"

#include <atomic>
#include <csignal>
#include <cstdint>

namespace torch_env {
namespace {

// In nanoseconds.
std::atomic<std::int64_t> last_look{0};
std::atomic<std::int64_t> time_paused{0};

std::int64_t steady_time() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Nothing tells a process that it is being stopped, only that it goes on.
void note_pause(int /*signal*/) {
    const std::int64_t time = steady_time();
    time_paused += time - last_look.exchange(time);
}

}  // namespace

void Deadline::leave_out_pauses() {
    last_look = steady_time();
    struct sigaction action {};
    action.sa_handler = note_pause;
    action.sa_flags = SA_RESTART;
    sigaction(SIGCONT, &action, nullptr);
}

std::chrono::nanoseconds Deadline::paused() {
    return std::chrono::nanoseconds(time_paused);
}

std::chrono::nanoseconds Deadline::now() {
    const std::int64_t time = steady_time();
    last_look = time;
    return std::chrono::nanoseconds(time) - paused();
}

timespec as_timespec(std::chrono::nanoseconds duration) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
    return {static_cast<time_t>(seconds.count()), static_cast<long>((duration - seconds).count())};
}

}  // namespace torch_env
