// What `torch-env sbatch` has to say of a job before the real sbatch gets it.
#pragma once

#include <chrono>
#include <functional>

#include "job/request.hpp"
#include "slurm/real_sbatch.hpp"

namespace torch_env::submission {

// As long as the plugin would wait.
inline constexpr std::chrono::seconds time_to_judge{20};

// Empty where the plugin is about to speak for itself.
struct SbatchAnswer {
    std::string remark;  // a clause, in place of a report
    std::string report;
    bool is_refused = false;
};

// Puts --torch-env and its kin into a request. False if one has a wrong value.
using PluginOptionReader = std::function<bool(const slurm::Options&, Request&)>;

SbatchAnswer judge_for_sbatch(const slurm::SbatchCall& call, Request request,
                              const PluginOptionReader& read_plugin_options);

}  // namespace torch_env::submission
