// Where ld.so looks for a library name, in order, and which file it takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/environment.hpp"
#include "loader/system.hpp"

namespace torch_env::loader {

enum class Rule { program, preload, path, rpath, library_path, runpath, cache, default_folder };

// "LD_LIBRARY_PATH", "RPATH", "ld.so.cache"
std::string_view rule_name(Rule rule);

// A folder to search, and why.
struct Place {
    std::string folder;
    Rule rule = Rule::library_path;
    std::string source;  // for RPATH and RUNPATH, the file that has it
};

struct Library {
    std::string path;  // as ld.so spells it: links and ".." are not resolved
    const ElfFile* file = nullptr;
    Place place;
};

struct SearchResult {
    std::optional<Library> found;      // its file may be broken: ld.so stops there all the same
    std::vector<Library> passed_over;  // of that name, but foreign, unreadable or dangling
};

// The folders of a search path, with $ORIGIN, $LIB and $PLATFORM expanded and relative ones made absolute.
Strings expand_search_path(std::string_view list, std::string_view separators, const std::string& origin,
                           const std::string& directory, const Host& host);

// Searches `places`, then the host's cache and default folders.
SearchResult search(System& system, const Host& host, const std::vector<Place>& places,
                    const std::string& name, bool skip_default_folders = false);

// What a program with no search path of its own gets for a name such as libcuda.so.1.
std::optional<Library> find_library(System& system, const Environment& environment, const std::string& name);

// The same for every name that starts with `prefix`, in the order of the search.
std::vector<Library> find_libraries(System& system, const Environment& environment, std::string_view prefix);

}  // namespace torch_env::loader
