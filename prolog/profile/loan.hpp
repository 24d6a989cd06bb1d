// Our modules' variables, lent to a job whose module system is not told of them. Nothing that the job loads
// can conflict with ours, mistake ours for its own, or purge them.
//
// Both module systems count the references to each entry of a search path, and take one that they find there
// already as one reference. That is the one we hold.
#pragma once

#include <map>
#include <string>

#include "core/environment.hpp"

namespace torch_env::profile {

struct Loan {
    // Names the modules, for people and their logs, since `module list` does not.
    static constexpr std::string_view variable = "TORCH_ENV_LENT";

    bool is_made = false;
    Strings modules;                         // and scripts, whose variables these are
    Strings theirs;                          // the user's modules when the job began
    std::map<std::string, Strings> entries;  // of search paths
    Patch before;                            // of the other variables
    Patch after;

    // `environment` is `users` with our modules loaded. It keeps what they added, and gets back all else:
    // the module system's state, and what a swap took away.
    static Loan make(const Environment& users, Environment& environment);

    // Takes a reference to the entries that `without` lacks, so that they outlive the user's modules.
    void hold(Environment& environment, const Environment& without, bool is_lmod);

    // Leaves what the job has changed since, or has loaded for itself.
    void take_back(Environment& environment) const;

    // For an inner step that has loaded ours again: what the job had put ahead of them, or in their place,
    // in `as_left` comes first in `environment` too.
    void keep_behind(const Environment& as_left, Environment& environment) const;
};

// The module system's own state, and the variables by which modulefiles tell their families.
bool is_module_state(std::string_view name);

// Whether a loaded module has added an entry that was there already, or the other way round.
bool is_shared_entry(const Environment& environment, const std::string& name, const std::string& entry);

// Where a folder goes to be behind the user's and ahead of the system's.
Strings::iterator first_system_folder(Strings& path);

}  // namespace torch_env::profile
