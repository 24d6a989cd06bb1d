// Finds a job's program and its interpreter, and asks that again only if its answer could have changed.
#pragma once

#include "job/job.hpp"
#include "torch/installation.hpp"

namespace torch_env::pipeline {

bool may_run_shell_commands(const Job& job);

class PythonFinder {
  public:
    explicit PythonFinder(bool asks_python) : asks_python_(asks_python) {}

    // Sets the job's program and interpreter, as its present environment gives them.
    void look(Job& job);

    // The program, or for a script the python on its PATH.
    const program::Program& python() const { return python_; }
    std::optional<torch::Installation> torch(const Job& job) const;

  private:
    bool asks_python_;
    program::Program python_;
    Environment asked_in_;
};

}  // namespace torch_env::pipeline
