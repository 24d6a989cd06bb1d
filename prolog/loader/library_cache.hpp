// ld.so.cache, the index of the system's libraries that ldconfig writes.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "loader/host.hpp"

namespace torch_env::loader {

class LibraryCache {
  public:
    // A missing or damaged file gives an empty cache, as it does for ld.so.
    explicit LibraryCache(const Host& host);
    // Another machine's: a path for each name. They must outlive this.
    explicit LibraryCache(const std::map<std::string, std::string>& paths);
    LibraryCache(const LibraryCache&) = delete;
    LibraryCache& operator=(const LibraryCache&) = delete;

    // Those that suit the CPU, the best first. They may be for another word size.
    Strings paths_of(std::string_view name) const;
    Strings names_starting_with(std::string_view prefix) const;

  private:
    struct Entry {
        std::string_view name;
        std::string_view path;
        std::size_t rank = 0;
    };

    std::string bytes_;
    std::vector<Entry> entries_;
};

}  // namespace torch_env::loader
