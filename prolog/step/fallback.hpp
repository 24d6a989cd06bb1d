// A second process that takes over a piece of work if the first crashes or hangs in it.
#pragma once

#include "wire/deadline.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::step {

class Fallback {
  public:
    // Forks, and returns in the child. The parent returns too, with `took_over` set, only if the child dies
    // or passes the deadline while this object lives. Otherwise it waits, and ends as the child does.
    explicit Fallback(Deadline deadline);
    Fallback(const Fallback&) = delete;
    Fallback& operator=(const Fallback&) = delete;
    ~Fallback();

    bool took_over() const { return took_over_; }

  private:
    Descriptor to_parent_;
    bool took_over_ = false;
};

}  // namespace torch_env::step
