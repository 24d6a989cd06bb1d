// Asks the job's real interpreter whether a predicted load failure happens. None of the user's code is run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/interpreter.hpp"
#include "torch/forecast.hpp"

namespace torch_env::libraries {

struct StepResult {
    Strings errors;  // the exception, then those behind it; or how the process died, then its last words
    int signal = 0;
    std::string doubt;  // a clause, if it failed after the trial had held something back

    bool failed() const { return !errors.empty(); }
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
    std::optional<StepResult> cudnn() const { return result_of("cudnn:"); }
    std::optional<StepResult> loading(const std::string& file) const { return result_of("open:" + file); }

    // A clause, for a step that has no result.
    const std::string& why_unfinished() const { return why_unfinished_; }

  private:
    void add(const std::string& step);
    std::optional<StepResult> result_of(const std::string& step) const;
    void read(const ProcessOutcome& outcome);

    Strings steps_;
    std::vector<StepResult> results_;
    std::string why_unfinished_;
};

}  // namespace torch_env::libraries
