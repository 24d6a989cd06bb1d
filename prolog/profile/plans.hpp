// The choices of modules that travel with a job, so that its nodes and later steps verify them and do not
// search again. A plan is only ever tried first: one that is stale or damaged costs time, never a job.
#pragma once

#include <vector>

#include "core/environment.hpp"

namespace torch_env::profile {

// Only names that start with SLURM survive --export=NONE.
inline constexpr const char* plans_variable = "SLURM_TORCH_ENV_PLANS";

struct Plan {
    std::string profile;
    std::string torch;  // the folder of the one that it was made for, if any
    Strings theirs;     // the user's modules at the time
    Strings modules;
    Strings folders;  // for LD_LIBRARY_PATH
    Strings absent;   // the ids of the needs that no module met
};

class Plans {
  public:
    Plans() = default;
    explicit Plans(const Environment& environment);

    // For a program with no torch, the profile's latest.
    const Plan* find(const std::string& profile, const std::string& torch) const;
    void add(Plan plan);
    // For plans_variable. None if there is no plan.
    std::optional<std::string> text() const;

  private:
    std::vector<Plan> plans_;  // the latest first
};

}  // namespace torch_env::profile
