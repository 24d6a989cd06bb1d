// Asks the job's real interpreter whether a predicted load failure happens. None of the user's code is run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/trial.hpp"
#include "torch/forecast.hpp"

namespace torch_env::libraries {

struct StepResult : program::StepResult {
    // Whether this is the failure that the model predicts.
    bool shows(const loader::LoadFailure& failure) const;
};

class Confirmation {
  public:
    // One run: torch, after what the script imports before it, and then whatever the faults are about.
    Confirmation(const program::Program& program, const program::Interpreter& interpreter,
                 const Environment& environment, const std::vector<torch::Fault>& faults, Deadline deadline);

    // Each is empty if the run did not get that far.
    std::optional<StepResult> import_of(const Strings& modules) const;  // the first to fail, else the last
    std::optional<StepResult> cudnn() const { return result_of(program::Step::cudnn_version()); }
    std::optional<StepResult> loading(const std::string& file) const {
        return result_of(program::Step::load_library(file));
    }

    // A clause, for a step that has no result.
    const std::string& why_unfinished() const { return trial_.why_unfinished(); }

  private:
    std::optional<StepResult> result_of(const program::Step& step) const;

    program::Trial trial_;
};

}  // namespace torch_env::libraries
