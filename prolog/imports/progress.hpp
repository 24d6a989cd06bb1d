// A sign of life for someone who waits at a terminal.
#pragma once

#include <future>

namespace torch_env::imports {

// From its second second on, one line counts the time. It is erased at the end.
class Progress {
  public:
    Progress();
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

  private:
    std::promise<void> end_;
    std::future<void> counter_;
};

}  // namespace torch_env::imports
