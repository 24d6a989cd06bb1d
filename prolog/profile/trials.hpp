// The host of the Lua module rule. It keeps each environment that a trial produces under a number, a state,
// and gives Lua these functions:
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

class Trials {
  public:
    // Must outlive every later use of the module rules in `lua`.
    Trials(Lua& lua, ModuleSystem system, Inspector inspect, Deadline deadline);
    Trials(const Trials&) = delete;
    Trials& operator=(const Trials&) = delete;

    const ModuleSystem& system() const { return system_; }
    std::size_t state_of(const Environment& environment);
    const Environment& environment(const Json& state) const;
    std::vector<Modulefile> modules(const Environment& environment);

  private:
    Json describe(const Result<ShellOutcome>& outcome);
    Json run(const Json& state, const Strings& arguments);
    Json available(const Json& state, const Strings& words);

    ModuleSystem system_;
    Inspector inspect_;
    Deadline deadline_;
    ModuleTree tree_;
    std::deque<Environment> states_;
    std::map<std::pair<std::size_t, Strings>, Result<ShellOutcome>> runs_;
};

// `folders`, in their order, ahead of the rest.
void prepend_library_folders(Environment& environment, const Strings& folders);

}  // namespace torch_env::profile
