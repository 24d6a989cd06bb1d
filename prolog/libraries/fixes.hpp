// Looks for a change of environment that cures a load failure, trying each on the model before offering it.
#pragma once

#include "job/module_search.hpp"
#include "loader/process.hpp"

namespace torch_env::libraries {

// `export NAME=VALUE`, or `unset NAME` for an empty value.
std::string assignment(const std::string& name, const std::string& value);
Action unloading(const std::string& module);

// What still fails under another environment.
using Attempt = std::function<std::optional<loader::LoadFailure>(const Environment&)>;

// What a module would have to give to cure a failure of `who`: any one of these. None, if no module could.
std::vector<profile::Need> needs_behind(const loader::LoadFailure& failure, const std::string& who);

struct FixSearch {
    const Job& job;
    Environment failing;
    Attempt attempt;
    std::string success;     // "PyTorch loads"
    Strings nearby_folders;  // the installation's, where the right file may lie unsearched

    // At most one: the least drastic that works.
    std::optional<Fix> find(const loader::LoadFailure& failure) const;
    // Takes the library's folder off LD_LIBRARY_PATH, or the library off LD_PRELOAD.
    std::optional<Fix> by_removing(const loader::Library& library) const;

  private:
    std::optional<Fix> offer(const Environment& environment, Action action) const;
    Fix checked(Action action) const;
    Strings copies_of(const loader::LoadFailure& failure) const;
    std::optional<Fix> by_adding_folders(const loader::LoadFailure& failure) const;
    std::optional<Fix> by_preloading(const loader::LoadFailure& failure) const;
};

// The folders for FixSearch::nearby_folders.
Strings folders_near(loader::System& system, const program::Interpreter& interpreter,
                     const Environment& environment);

}  // namespace torch_env::libraries
