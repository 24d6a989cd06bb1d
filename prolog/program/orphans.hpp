// Ends what a child has left running, even in a session of its own.
#pragma once

#include <sys/types.h>

#include <vector>

namespace torch_env::program {

// While one lives, this process adopts the orphans of its children. They are killed at its end.
class Orphans {
  public:
    Orphans();
    ~Orphans();
    Orphans(const Orphans&) = delete;
    Orphans& operator=(const Orphans&) = delete;

  private:
    std::vector<pid_t> earlier_;  // children that are not ours to end
};

}  // namespace torch_env::program
