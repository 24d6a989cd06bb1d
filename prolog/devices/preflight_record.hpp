// A node's note that a job has passed its preflight: an empty file in a folder of the user's under /tmp.
#pragma once

#include <string>

#include "core/environment.hpp"
#include "slurm/task.hpp"

namespace torch_env::devices {

class PreflightRecord {
  public:
    // `what` is the same on every node of the step, and says which nodes those are and what was tried.
    PreflightRecord(const slurm::Task& task, const Environment& environment, const std::string& what);

    bool can_be_kept() const { return !file_.empty(); }
    bool is_kept() const;
    // Also removes those of jobs that are long over.
    void keep() const;

  private:
    std::string file_;
};

}  // namespace torch_env::devices
