// A job's torch and compiled packages in the model of ld.so, under whichever environment is to be tried.
#pragma once

#include "job/job.hpp"
#include "libraries/fixes.hpp"
#include "torch/forecast.hpp"

namespace torch_env::libraries {

// The program's, or a hint's. One whose version.py is unreadable has no version.
std::optional<torch::Installation> torch_at_hand(const Job& job);

class TorchModel {
  public:
    // `python` is the command that would import `torch`. All three must outlive the model.
    TorchModel(const Job& job, const program::Program& python, const torch::Installation& torch);

    const std::vector<torch::CompiledPackage>& packages() const { return packages_; }
    torch::Forecast forecast(const Environment& environment) const;
    // The faults once torch's own libraries have been put ahead of the folders that are noted as ours.
    std::vector<torch::Fault> faults_once_adjusted(const Environment& environment) const;
    // What is then left of `fault`, or stands before it.
    std::optional<loader::LoadFailure> left_of(const torch::Fault& fault,
                                               const Environment& environment) const;

  private:
    const Job& job_;
    const program::Program& python_;
    const torch::Installation& torch_;
    std::vector<torch::CompiledPackage> packages_;
};

// What modules must give so that `torch` and the job's compiled packages load. All three must outlive it.
profile::Lacks lacks_of(const Job& job, const program::Program& python, const torch::Installation& torch);

}  // namespace torch_env::libraries
