// The modulefiles under a MODULEPATH. Listing a few folders takes microseconds where `module avail` takes
// longer than the load itself.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"

namespace torch_env::profile {

struct Modulefile {
    std::string name;  // cuda/12.1.1
    std::string file;
    bool is_dotted = false;  // cuda/.12.1.1
    Strings rc_files;        // in the folders above it, which may hide it
};

// In lower case. With no `words`, everything is wanted.
struct NameFilter {
    Strings words;       // the first part of a name, past any categories, must contain one
    Strings categories;  // folders that only group modules
};

class ModuleTree {
  public:
    explicit ModuleTree(bool with_lua_files) : with_lua_files_(with_lua_files) {}

    // Only the folders that pass the filter are listed, each once.
    std::vector<Modulefile> find(const std::string& folder, const NameFilter& filter);
    // The first file for each name, less the dotted ones.
    std::vector<Modulefile> modules(const Strings& modulepath);
    // Of any folder; none if it cannot be listed.
    const std::vector<DirectoryEntry>& entries(const std::string& folder);
    // A folder that was too deep to list, and why. Empty if there has been none.
    std::string passed_over() const;

    // A search settles for what it has once more files than this have been listed.
    static constexpr std::size_t most_files = 100'000;
    bool is_past_limit() const { return files_listed_ > most_files; }

  private:
    void walk(Modulefile folder, const NameFilter& filter, std::vector<Modulefile>& found);

    bool with_lua_files_;
    std::size_t files_listed_ = 0;
    std::string too_deep_;
    std::map<std::string, std::vector<DirectoryEntry>> listed_;
};

}  // namespace torch_env::profile
