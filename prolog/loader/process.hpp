// A process as glibc's ld.so would build it: which files it loads, in what order, and whether they link.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "loader/search.hpp"

namespace torch_env::loader {

struct LoadFailure {
    enum class Kind {
        missing,
        broken,
        version,
        symbol,
        executable_stack,
        alignment,
        address_space,
        noexec,
    };

    Kind kind = Kind::missing;
    std::string name;  // the library asked for; for a symbol, the one that its version names, if any
    std::optional<Library> needed_by;
    std::optional<Library> library;  // the file that the name leads to
    std::string version;
    std::string symbol;
    std::uint64_t bytes = 0;           // address_space: what the files alone take
    std::vector<Library> passed_over;  // missing: see SearchResult
    std::vector<Place> searched;       // missing: before the cache and the system's folders
    std::vector<Library> suspects;     // symbol: what `needed_by` links to

    // The words of ld.so's own error that name things.
    std::string message() const;
};

struct Object : Library {
    std::string name;  // as it was first asked for
    std::string origin;
    std::optional<std::size_t> loader;  // the object whose RPATH it inherits
    std::vector<std::size_t> dependencies;
};

struct OpenMode {
    bool global = false;
    bool lazy = false;
};

// How closely a Process looks.
enum class Scrutiny {
    symbols,   // all that ld.so checks
    tolerant,  // files, and nothing fails: what is not found is listed in absent()
};

// Cheap to copy, so a copy can try something out.
class Process {
  public:
    Process(System& system, const Environment& environment, std::string directory,
            Scrutiny scrutiny = Scrutiny::symbols);

    // execve. Call it once, first.
    std::optional<LoadFailure> start(const std::string& executable);
    // dlopen, called from the code of objects()[caller]. A failure leaves the process as it was.
    std::optional<LoadFailure> open(const std::string& name, OpenMode mode = {}, std::size_t caller = 0);

    // In the order of loading. The program is first, and ld.so second.
    const std::vector<Object>& objects() const { return objects_; }
    // By soname, or by a name that it was asked for under.
    std::optional<std::size_t> find(const std::string& name) const;
    const Strings& absent() const { return absent_; }
    std::uint64_t mapped_bytes() const;

  private:
    using Indexes = std::vector<std::size_t>;

    std::size_t add(const Library& library, const std::string& name, std::optional<std::size_t> loader);
    std::vector<Place> places_for(std::size_t requester) const;
    tl::expected<std::size_t, LoadFailure> load(const std::string& name, std::size_t requester,
                                                bool inherits);
    std::optional<LoadFailure::Kind> mapping_fault(const ElfFile& file) const;
    void load_preloads(Indexes& group);
    std::optional<LoadFailure> load_dependencies(Indexes& group, std::size_t first_new);
    std::optional<LoadFailure> check_versions(const Object& object) const;
    std::optional<LoadFailure> check_symbols(const Object& object, const Indexes& group, bool lazy) const;
    std::optional<LoadFailure> link(Indexes& group, std::size_t first_new, bool lazy);

    System* system_;
    const Host* host_;
    Scrutiny scrutiny_;
    std::string directory_;
    Environment environment_;  // only what ld.so reads
    std::vector<Place> library_path_;

    std::vector<Object> objects_;
    std::unordered_map<std::string, std::size_t> names_;
    Indexes global_scope_;
    Strings absent_;
};

}  // namespace torch_env::loader
