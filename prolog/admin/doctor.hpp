// An administrator's test of the installation, and of every profile on every kind of node.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "job/request.hpp"

namespace torch_env::admin {

struct Examination {
    enum class State { ok, warning, failed, not_checked };

    std::string subject;
    State state = State::ok;
    std::string detail;
};

struct ProfileResult {
    std::string partition;
    std::string nodes;
    Examination result;
};

struct DoctorsReport {
    std::vector<Examination> installation;
    std::vector<ProfileResult> profiles;
};

// Is told what is about to be tested.
using Progress = std::function<void(const std::string&)>;

// Unless `config_is_named`, the site.lua that the plugin uses takes the place of the request's.
DoctorsReport examine_cluster(Request request, bool config_is_named, const Progress& progress);

struct PluginSetup {
    std::vector<Examination> results;
    std::string config;                           // that the plugin's line names
    std::map<std::string, std::string> defaults;  // as in PluginSettings
    Strings files;                                // that root's daemons read for it
};

// The plugstack line, and the plugin against the running Slurm. `settings` are the controller's.
PluginSetup examine_plugin(const Result<std::map<std::string, std::string>>& settings,
                           const std::string& slurm_conf, const Result<std::string>& srun_help);

// Whether only root or `trusted_user` can change these files and folders, and everyone can read them.
Examination examine_ownership(const Strings& paths, const std::string& trusted_user);

}  // namespace torch_env::admin
