// The time by which something must have finished.
#pragma once

#include <algorithm>
#include <chrono>

namespace torch_env {

class Deadline {
  public:
    static Deadline in(std::chrono::milliseconds duration) { return Deadline(now() + duration); }

    // From here on, the time for which this process is stopped, as in a suspended job, does not count.
    static void leave_out_pauses();
    static std::chrono::nanoseconds paused();

    bool passed() const { return now() >= time_; }
    std::chrono::milliseconds left() const {
        return std::max(std::chrono::ceil<std::chrono::milliseconds>(time_ - now()), {});
    }
    // The longest that one sleep may be: a pause is taken to have begun at the last look at the clock.
    std::chrono::milliseconds nap() const { return std::min(left(), std::chrono::milliseconds(1000)); }
    // This deadline, or `duration` from now if that is sooner.
    Deadline capped(std::chrono::milliseconds duration) const { return in(std::min(left(), duration)); }
    // When this fraction of the time that is left has gone.
    Deadline share(double fraction) const {
        return in(std::chrono::duration_cast<std::chrono::milliseconds>(left() * fraction));
    }

  private:
    explicit Deadline(std::chrono::nanoseconds time) : time_(time) {}
    static std::chrono::nanoseconds now();

    std::chrono::nanoseconds time_;
};

timespec as_timespec(std::chrono::nanoseconds duration);

}  // namespace torch_env
