// The resource limits that Slurm carries from the submitting shell to a task.
#pragma once

#include <sys/resource.h>

#include "job/job.hpp"

namespace torch_env::launch {

// Whether a job that is being submitted will run under this process's `ulimit -v`. Empty if that cannot be
// told.
std::optional<bool> inherits_address_limit(const Job& job);

// Slurm sets a task's limits after the plugin has run. While this lives, the model and its trials have the
// task's limit on address space.
class AddressLimit {
  public:
    explicit AddressLimit(const Job& job);
    AddressLimit(const AddressLimit&) = delete;
    AddressLimit& operator=(const AddressLimit&) = delete;
    ~AddressLimit();

  private:
    std::optional<rlimit> before_;
};

}  // namespace torch_env::launch
