// The time by which something must have finished.
#pragma once

#include <algorithm>
#include <chrono>

namespace torch_env {

class Deadline {
  public:
    using Clock = std::chrono::steady_clock;

    static Deadline in(std::chrono::milliseconds duration) { return Deadline(Clock::now() + duration); }

    bool passed() const { return Clock::now() >= time_; }
    std::chrono::milliseconds left() const {
        return std::max(std::chrono::ceil<std::chrono::milliseconds>(time_ - Clock::now()), {});
    }
    // This deadline, or `duration` from now if that is sooner.
    Deadline capped(std::chrono::milliseconds duration) const { return in(std::min(left(), duration)); }

  private:
    explicit Deadline(Clock::time_point time) : time_(time) {}

    Clock::time_point time_;
};

}  // namespace torch_env
