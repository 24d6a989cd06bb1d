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

    bool same_file(const Library& other) const {
        return file->device == other.file->device && file->inode == other.file->inode;
    }
    bool from_system() const { return place.rule == Rule::cache || place.rule == Rule::default_folder; }
};

struct SearchResult {
    std::optional<Library> found;      // its file may be broken: ld.so stops there all the same
    std::vector<Library> passed_over;  // of that name, but foreign, unreadable or dangling
};

// Expands $ORIGIN, $LIB and $PLATFORM.
std::string expand_tokens(std::string_view text, const std::string& origin, const Host& host);

// The folders of a search path, expanded. Relative ones start at `directory`.
Strings expand_search_path(std::string_view list, std::string_view separators, const std::string& origin,
                           const std::string& directory, const Host& host);

std::vector<Place> library_path_places(const Environment& environment, const std::string& origin,
                                       const std::string& directory, const Host& host);

// Searches `places`, then the host's cache and default folders.
SearchResult search(System& system, const Host& host, const std::vector<Place>& places,
                    const std::string& name, bool skip_default_folders = false);

// What a program with no search path of its own gets for a name such as libcuda.so.1.
std::optional<Library> find_library(System& system, const Environment& environment, const std::string& name);

// The same for every name that starts with `prefix`, in the order of the search.
std::vector<Library> find_libraries(System& system, const Environment& environment, std::string_view prefix);

}  // namespace torch_env::loader
