// The search among the site's modules, which is in lua/torch_env/modules: for a profile's, or for a fix.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/finding.hpp"
#include "core/lua.hpp"
#include "profile/plans.hpp"
#include "profile/record.hpp"
#include "profile/site.hpp"
#include "profile/trials.hpp"

namespace torch_env::profile {

// Something that the job lacks, and that a module might give.
struct Need {
    std::string id;     // the same for as long as it is unmet
    std::string why;    // "PyTorch needs libnccl.so.2"
    std::string kind;   // of module, where we know how such are named: cuda, cudnn, gcc
    Strings libraries;  // the module must hold one of these
    Strings names;      // for what is no library: words of the module's name
    Strings files;      // that play a part in the fault, so that a module which brought one can be blamed
};

// What the job lacks under an environment, the most pressing first.
using Lacks = std::function<std::vector<Need>(const Environment&)>;

// What is known of the job beforehand.
struct Wants {
    std::optional<Version> glibcxx;
    bool cudnn = true;
    std::optional<Version> cudnn_version;  // the major, and the least minor
    std::optional<Platform> built_for;     // of its torch
    bool is_torch_known = false;           // if not, the profile provides what any torch may need
    bool is_thorough = false;              // the job may be refused for want of that
};

struct ModuleNote {
    std::string id;
    std::string text;
};

struct LoadFailure {
    std::string module;
    std::string file;  // empty if there is no such module
    std::string messages;
    Strings nearest;  // if there is none
};

struct Reason {
    std::string module;
    bool taken = false;
    std::string why;
};

struct Choice {
    Environment environment;
    Strings modules;  // the profile's, in load order, with those of the user's that serve it
    Strings scripts;  // sourced in place of modules
    Strings ours;     // the modules and scripts that we loaded, now or in an outer step
    Strings
        library_folders;  // for LD_LIBRARY_PATH, of modules that could not join the user's or do not set it
    bool has_toolkit = true;
    Withheld withheld;  // nothing, once they are really loaded
    std::vector<ModuleNote> notes;
    std::vector<LoadFailure> failures;
    std::vector<Reason> reasons;
    std::optional<Plan> plan;  // if it is plain enough to hand on
    bool is_loan = false;      // the outer step's still stands, and nothing was loaded
};

struct FoundModules {
    Strings modules;  // in the order of loading
    Environment environment;
    Action by_hand;  // "module swap gcc/9.5.0 gcc/11.3.0"
};

struct Offer {
    std::string profile;
    std::string toolkit;  // the module that implies it; empty for the site's own, and for cpu
};

class Chooser {
  public:
    // `job_runs`: a job is about to get what is chosen.
    Chooser(Lua& lua, ModuleSystem system, Inspector inspect, Deadline deadline, std::string partition,
            std::string sysroot, bool job_runs);

    const ModuleSystem& system() const { return trials_.system(); }

    // Starts from the system's environment each time, and tries `inherited` before it searches. An error is a
    // mistake in the site's own rule. Unless `for_real`, the modules are only previewed.
    Result<Choice> choose(const Profile& profile, const Wants& wants, const Lacks& lacks,
                          const Record& earlier, const Plan* inherited, bool for_real);

    // The modules that a user could load on top of `start` so that nothing is lacking.
    std::optional<FoundModules> find(const Profile& profile, const Wants& wants, const Lacks& lacks,
                                     const Environment& start, bool for_real);

    // The profiles that the site defines or that its modules imply.
    std::vector<Offer> offers();
    // A clause, if those may be only a part.
    const std::string& offers_unseen() const { return unseen_; }
    // Names that are right on any site.
    Strings standard_names();

  private:
    Result<Json> ask_rule(const std::string& function, const Json& request, const Lacks& lacks);
    Json request(const Profile& profile, const Wants& wants, const Environment& start);
    LoadFailure describe_failure(const Json& failure, const Environment& environment);

    Lua& lua_;
    Trials trials_;
    std::string partition_;
    std::string sysroot_;
    std::string unseen_;
};

}  // namespace torch_env::profile
