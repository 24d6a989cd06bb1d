#include "loader/library_cache.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "loader/symbol_table.hpp"

namespace torch_env::loader {
namespace {

constexpr std::string_view magic = "glibc-ld.so.cache1.1";
constexpr std::size_t header_size = 48;

struct StoredEntry {
    std::int32_t flags;
    std::uint32_t name;
    std::uint32_t path;
    std::uint32_t unused;
    std::uint64_t hwcap;
};

// The folder says which CPUs an entry is for, in the same way for both generations of hwcaps.
std::optional<std::size_t> rank_of(const StoredEntry& entry, std::string_view path, const Host& host) {
    if (entry.hwcap == 0) {
        return SIZE_MAX;
    }
    const std::string folder = parent_path(path);
    const Strings subfolders = host.subfolders();
    for (std::size_t rank = 0; rank < subfolders.size(); ++rank) {
        if (folder.ends_with("/" + subfolders[rank])) {
            return rank;
        }
    }
    return std::nullopt;
}

}  // namespace

LibraryCache::LibraryCache(const Host& host) : bytes_(read_file(host.cache_file).value_or("")) {
    // Up to glibc 2.31 a table in an older format comes first.
    const std::string_view table =
        std::string_view(bytes_).substr(std::min(bytes_.find(magic), bytes_.size()));
    const std::size_t count = std::min<std::size_t>(read_at<std::uint32_t>(table, magic.size()),
                                                    table.size() / sizeof(StoredEntry));
    for (std::size_t i = 0; i < count; ++i) {
        const auto stored = read_at<StoredEntry>(table, header_size + i * sizeof(StoredEntry));
        const std::string_view path = string_at(table, stored.path);
        if (const auto rank = rank_of(stored, path, host)) {
            entries_.push_back({string_at(table, stored.name), path, *rank});
        }
    }
    std::ranges::stable_sort(entries_, {}, &Entry::rank);
}

LibraryCache::LibraryCache(const std::map<std::string, std::string>& paths) {
    for (const auto& [name, path] : paths) {
        entries_.push_back({name, path});
    }
}

Strings LibraryCache::paths_of(std::string_view name) const {
    Strings paths;
    for (const Entry& entry : entries_) {
        if (entry.name == name) {
            paths.emplace_back(entry.path);
        }
    }
    return paths;
}

Strings LibraryCache::names_starting_with(std::string_view prefix) const {
    Strings names;
    for (const Entry& entry : entries_) {
        if (entry.name.starts_with(prefix)) {
            names.emplace_back(entry.name);
        }
    }
    return names;
}

}  // namespace torch_env::loader
