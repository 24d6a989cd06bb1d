// A temporary folder for a child process, so that it leaves nothing among the user's files.
#pragma once

#include <string>

#include "core/environment.hpp"

namespace torch_env::program {

class Scratch {
  public:
    explicit Scratch(const Environment& environment);
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    // Empty if none could be made, and errno then says why.
    const std::string& path() const { return path_; }

  private:
    std::string path_;
};

}  // namespace torch_env::program
