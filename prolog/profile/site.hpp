// The site's configuration. It lives in the Lua state, where lua/torch_env/site checks it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/environment.hpp"
#include "core/lua.hpp"
#include "core/platform.hpp"
#include "core/verdict.hpp"

namespace torch_env::profile {

struct Site {
    std::string file;  // which need not exist
    std::optional<Mode> mode;
    // Saved hardware that stands in for the node's; %n is the node's name.
    std::string topology;
    std::string sysroot;

    // For the verdict at submission.
    std::string node_facts;
    Strings shared_folders;
    bool job_submit_reroutes = true;

    Severities severities;
    Strings checks;  // the names of its own
    std::string help_desk;
    std::string syslog = "/dev/log";  // empty: no log
};

// The file named, else the installation's, else /etc/torch-env/site.lua.
std::string site_file(const std::string& named);

// Gives what `read` gives, perhaps from another process that has called it.
using ShareSettings = std::function<Json(const std::function<Json()>& read)>;

// An error begins with the file and the line of the mistake. If another process has read the settings, the
// file is run only when `lua` is first used.
Result<Site> load_site(Lua& lua, const std::string& file, const Environment& caller = {},
                       const ShareSettings& share = {});

struct ModuleSettings {
    std::string command;
    Strings path;
    Strings base;
};

ModuleSettings module_settings(Lua& lua, const std::string& partition);

struct Profile {
    std::string name;
    Platform platform;
    bool known = true;  // false for a well-formed name of a CUDA release that we never heard of
    Strings base;
    std::optional<Strings> modules;  // unset: they are chosen by rule
    Strings scripts;
    std::map<std::string, std::string> variables;
    std::string default_gres;
    std::optional<Version> glibcxx;  // what it provides when the torch is not known
    std::string wheelhouse;
    std::string image;
};

std::optional<Profile> find_profile(Lua& lua, const std::string& name, const std::string& partition);

// Gives the profile its `variables`, which the site may work out for each job.
Result<void> add_variables(Lua& lua, Profile& profile, const std::string& partition,
                           const std::string& job_id, const std::string& node);

// What MASTER_ADDR should be for a step whose first node is `node`.
Result<std::string> master_address(Lua& lua, const std::string& node, const std::string& partition);

}  // namespace torch_env::profile
