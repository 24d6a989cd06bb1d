// The host of the Lua module rule. Its trials are previews. It keeps each environment that one produces under
// a number, a state, and gives Lua these functions:
//
//   host.run(state, {"load", "a"})    { state, failed, messages }; no state if the command could not run
//   host.source(state, script)        likewise
//   host.variable(state, name)        a string or nil
//   host.available(state, [words])    { name, file } of each visible module, or of those that contain a word
//   host.provides(state, folders)     what the Inspector finds, with `folders` first on the library path
//   host.list(folder)                 the names in it
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "core/lua.hpp"
#include "profile/module_system.hpp"
#include "profile/module_tree.hpp"
#include "profile/shell.hpp"

namespace torch_env::profile {

// The runtimes that a library search finds, in the form that Session:provides describes.
using Inspector = std::function<Json(const Environment&)>;

struct FailedLoad {
    std::string module;
    std::string messages;
};

class Trials {
  public:
    Trials(ModuleSystem system, Inspector inspect, Deadline deadline);
    Trials(const Trials&) = delete;
    Trials& operator=(const Trials&) = delete;

    // Before each use of the module rules: other trials may share the Lua state.
    void serve(Lua& lua);

    const ModuleSystem& system() const { return system_; }
    std::size_t state_of(const Environment& environment);
    const Environment& environment(const Json& state) const;
    std::vector<Modulefile> modules(const Environment& environment);

    // Whether some preview may have misled, for want of a command's output.
    bool has_doubts() const { return has_doubts_; }
    // From now on, such a module is really loaded when it is tried. Returns whether that changes anything.
    bool settle_doubts() { return has_doubts_ && !std::exchange(settles_doubts_, true); }

    // What was withheld on the way to a state.
    Withheld withheld_before(const Json& state) const;
    // Goes that way again, loading as by hand. An error has the module system's words.
    tl::expected<Environment, FailedLoad> carry_out(const Json& state);

  private:
    // How a state was reached.
    struct Move {
        std::size_t from = 0;
        Strings arguments;  // of `module`; or "source" and a script
        Withheld withheld;
        Strings displaced;  // the modules that it unloaded
    };

    const Result<ShellOutcome>& outcome_of(const Environment& start, const Strings& arguments, bool for_real);
    std::vector<Move> moves_to(const Json& state) const;
    Json try_move(const Json& state, const Strings& arguments);
    Json available(const Json& state, const Strings& words);

    ModuleSystem system_;
    Inspector inspect_;
    Deadline deadline_;
    bool has_doubts_ = false;
    bool settles_doubts_ = false;
    ModuleTree tree_;
    std::deque<Environment> states_;
    std::map<std::size_t, Move> moves_;  // by the state that each first led to
    std::map<std::tuple<std::size_t, Strings, bool>, Result<ShellOutcome>> outcomes_;
};

// `folders`, in their order, ahead of the rest.
void prepend_library_folders(Environment& environment, const Strings& folders);

}  // namespace torch_env::profile
