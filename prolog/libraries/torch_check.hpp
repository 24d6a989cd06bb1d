// Judges a program's own torch: predicts from files, confirms with the real interpreter, and finds fixes.
#pragma once

#include "job/job.hpp"
#include "torch/installation.hpp"

namespace torch_env::libraries {

struct TorchOutcome {
    Findings findings;
    bool loads = false;  // false also where that was not settled
};

TorchOutcome check_torch(const Job& job, const torch::Installation& torch);

}  // namespace torch_env::libraries
