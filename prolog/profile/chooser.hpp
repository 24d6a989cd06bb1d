// Chooses and loads a profile's modules, by the rule in lua/torch_env/modules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/finding.hpp"
#include "core/lua.hpp"
#include "profile/record.hpp"
#include "profile/site.hpp"
#include "profile/trials.hpp"

namespace torch_env::profile {

// What the job wants of its modules, beyond the profile's toolkit.
struct Wants {
    std::optional<Version> glibcxx;
    bool cudnn = true;
    std::optional<Version> cudnn_version;  // the major, and the least minor
    bool purge_guard = false;
    std::optional<Version> glibcxx_of_packages;  // newer than `glibcxx`; met only if some gcc can
    Strings cures;  // modules to load after the rule's own, without which the torch would not load

    bool operator==(const Wants&) const = default;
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

struct Choice {
    Environment environment;
    Strings modules;  // the profile's, in load order, with those of the user's that serve it
    Strings scripts;  // sourced in place of modules
    Strings ours;     // the modules and scripts that we loaded, now or in an outer step
    Strings
        library_folders;  // for LD_LIBRARY_PATH, of modules that could not join the user's or do not set it
    bool has_toolkit = true;
    bool is_pinned = false;  // the site has named the modules
    Withheld withheld;       // nothing, once they are really loaded
    std::vector<ModuleNote> notes;
    std::vector<LoadFailure> failures;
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

    // Starts from the system's environment each time. An error is a mistake in the site's own rule.
    // Unless `for_real`, the modules are only previewed.
    Result<Choice> choose(const Profile& profile, const Wants& wants, const Record& earlier, bool for_real);

    // The last resort of a job that would otherwise be refused: modules whose previews may have misled are
    // really loaded when they are tried. Returns whether trying again could then give another answer.
    bool settle_doubts() { return trials_.settle_doubts(); }

    // Modules of a kind ("cuda", "cudnn", "gcc") that a fix could name, the likeliest first.
    Strings suggestions(const std::string& kind, const Profile& profile, const Wants& wants,
                        const Environment& environment);

    // What loading them by hand would give, and the command for it.
    std::optional<std::pair<Environment, Action>> load_as_user(const Strings& modules,
                                                               const Environment& environment,
                                                               bool for_real = false);

    // The profiles that the site defines or that its modules imply.
    std::vector<Offer> offers();
    // A clause, if those may be only a part.
    const std::string& offers_unseen() const { return unseen_; }
    // Names that are right on any site.
    Strings standard_names();

  private:
    Result<Json> ask_rule(const std::string& function, const Json& arguments);
    Json request(const Profile& profile, const Wants& wants, const Environment& start);
    LoadFailure describe_failure(const Json& failure, const Environment& environment);

    Lua& lua_;
    Trials trials_;
    std::string partition_;
    std::string sysroot_;
    std::string unseen_;
};

}  // namespace torch_env::profile
