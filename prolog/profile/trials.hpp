// The host of the Lua module rule. Its trials are previews. It keeps each environment that one produces under
// a number, a state, and gives Lua these functions:
//
//   host.run(state, {"load", "a"})    { state, failed, messages, unseen }, or { messages, timed_out }
//   host.source(state, script)        likewise
//   host.variable(state, name)        a string or nil
//   host.changes(before, after)       the variables that differ, with their later values
//   host.imagine(state, variables)    a state that no module command has made, and none may start from
//   host.provides(state, folders)     the Inspector's runtimes, with `folders` first on the library path
//   host.lacks(state, folders)        likewise the job's needs; see Chooser
//   host.gpus()                       the architectures of the machine's GPUs
//   host.modules(folder, words, categories)   see ModuleTree::find
//   host.list(folder, [start])        the names in it
//   host.read(file, limit)            its first bytes, or nil
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "core/lua.hpp"
#include "profile/module_system.hpp"
#include "profile/module_tree.hpp"
#include "profile/preview.hpp"

namespace torch_env::profile {

struct Inspector {
    // Those that a library search finds, in the form that Session:provides describes.
    std::function<Json(const Environment&)> runtimes;
    std::function<Strings()> gpu_architectures;
};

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
    Environment environment(const Json& state, const Strings& library_folders) const;
    std::vector<Modulefile> modules(const Environment& environment);

    // A job is about to get what is chosen. Until this is called, we are only looking.
    void start_job() { stage_ = Stage::job; }
    bool is_looking() const { return stage_ == Stage::looking; }
    // Whether some preview may have misled, for want of a command's output.
    bool has_doubts() const { return has_doubts_; }
    // For a job: from now on, such a module is really loaded when it is tried. Returns whether that is news.
    bool settle_doubts();

    // The limit that a search which gave up has met, as a clause.
    std::string limit_met() const;

    // What was withheld on the way to a state.
    Withheld withheld_before(const Json& state) const;
    // Goes that way again, loading as by hand. An error has the module system's words.
    tl::expected<Environment, FailedLoad> carry_out(const Json& state);

  private:
    enum class Stage { looking, job, last_resort };

    // How a state was reached.
    struct Move {
        std::size_t from = 0;
        Strings arguments;  // of `module`; or "source" and a script
        Withheld withheld;
        Strings displaced;  // the modules that it unloaded
    };

    const Result<ShellOutcome>& outcome_of(const Environment& start, const Strings& arguments, bool for_real);
    Result<ShellOutcome> try_unguarded(const Environment& start, const Strings& arguments);
    std::vector<Move> moves_to(const Json& state) const;
    Json try_move(const Json& state, const Strings& arguments);
    void serve_files(Lua& lua);

    ModuleSystem system_;
    Inspector inspect_;
    Deadline deadline_;
    std::chrono::milliseconds time_at_first_ = deadline_.left();
    bool has_doubts_ = false;
    Stage stage_ = Stage::looking;
    ModuleTree tree_;
    std::deque<Environment> states_;
    std::vector<std::size_t> real_states_;  // not the imagined ones
    std::map<std::size_t, Move> moves_;     // by the state that each first led to
    std::map<std::tuple<std::size_t, Strings, bool>, Result<ShellOutcome>> outcomes_;
};

// `folders`, in their order, ahead of the rest.
void prepend_library_folders(Environment& environment, const Strings& folders);

}  // namespace torch_env::profile
