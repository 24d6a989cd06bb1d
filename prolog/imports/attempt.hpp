// One trial of a job's imports, within the time that a process has for them, unless its pass is remembered.
#pragma once

#include "imports/memory.hpp"
#include "job/job.hpp"
#include "program/requirements.hpp"
#include "program/trial.hpp"

namespace torch_env::imports {

// An installed package that had a part in a failure.
struct Party {
    std::string module;  // top-level
    std::optional<program::Distribution> distribution;
    Strings age;  // versions and years, each of which grows with the date of its release

    std::string name() const { return distribution ? distribution->name : module; }
    std::string str() const { return distribution ? name() + ' ' + distribution->version : module; }
    std::vector<program::Requirement> requirements() const {
        return distribution ? requirements_of(*distribution) : std::vector<program::Requirement>{};
    }
};

// From python/torch_env_probe/blame.py.
struct Blame {
    std::size_t statement = 0;     // among the script's
    std::string kind;              // name, module, folder, library, linking, syntax; or empty
    std::string error;             // the one that tells, without secrets
    std::string module;            // that is missing, or lacks the name
    std::string name;              // that is missing; for a library, each that would have done
    std::string file;              // of that module, or that does not load
    std::string of_host;           // a clause, if a node may fare better
    std::string unlike;            // a clause, if the import went without a file or the network
    std::string stopped;           // a clause, if code that the job runs first was not run
    std::string asked;             // a clause, if the package asked something that a job may answer otherwise
    Party provider;                // of `file`
    std::vector<Party> importers;  // the innermost first
};

struct Attempt {
    Pass pass;
    std::optional<Blame> failure;
    std::optional<std::string> late;  // a clause, if the trial did not come to its end
    std::size_t reached = 0;          // the last of the script's statements that it began

    bool passed() const { return !failure && !late && pass.gap.empty(); }
};

// What to try in the place of the job's own.
struct Setting {
    Environment environment;
    Strings path;                      // sys.path
    std::vector<program::Step> lacks;  // of libraries
};

// The site's `import_seconds`.
std::chrono::milliseconds time_for_imports(Lua& lua);

// Whether a variable is known to bear on what the job's imports do.
bool steers_imports(const std::string& name, const program::Script& script);

Attempt attempt_imports(const Job& job, const Setting& setting);

}  // namespace torch_env::imports
