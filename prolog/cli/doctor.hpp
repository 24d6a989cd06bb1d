// The parts of `torch-env doctor`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/result.hpp"

namespace torch_env::cli {

struct Examination {
    enum class State { ok, warning, failed, not_checked };

    std::string subject;
    State state = State::ok;
    std::string detail;
};

struct PluginSetup {
    std::vector<Examination> results;
    std::string plugin;  // its path, if a line names one
    std::string config;  // that line's
    Strings files;       // that root's daemons read for it
};

// The plugstack line, and the plugin against the running Slurm. `settings` are the controller's.
PluginSetup examine_plugin(const Result<std::map<std::string, std::string>>& settings,
                           const std::string& slurm_conf, const Result<std::string>& srun_help);

// Whether only root or `trusted_user` can change these files and folders, and everyone can read them.
Examination examine_ownership(const Strings& paths, const std::string& trusted_user);

}  // namespace torch_env::cli
