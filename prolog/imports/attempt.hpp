// One trial of a job's imports, within the time that a process has for them, unless its pass is remembered.
#pragma once

#include "imports/memory.hpp"
#include "job/job.hpp"
#include "program/trial.hpp"

namespace torch_env::imports {

// An installed package that had a part in a failure.
struct Party {
    std::string module;  // top-level
    std::optional<program::Distribution> distribution;
    Strings age;  // versions and years, each of which grows with the date of its release

    std::string name() const { return distribution ? distribution->name : module; }
    std::string str() const { return distribution ? name() + ' ' + distribution->version : module; }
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
    Party provider;                // of `file`
    std::vector<Party> importers;  // the innermost first
};

struct Attempt {
    Pass pass;
    std::optional<Blame> failure;

    bool passed() const { return !failure && pass.gap.empty(); }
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

// One that only tests a fix has time of its own.
enum class Aim { verdict, fix };
Attempt attempt_imports(const Job& job, const Setting& setting, Aim aim);

}  // namespace torch_env::imports
