// A file's dynamic symbols, looked up in place through its hash table as ld.so does.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace torch_env::loader {

// Zero where the bytes end, so that a damaged table cannot lead outside the file.
template <class T>
T read_at(std::string_view bytes, std::uint64_t offset) {
    T value{};
    if (offset <= bytes.size() && sizeof value <= bytes.size() - offset) {
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    }
    return value;
}

std::string_view string_at(std::string_view strings, std::uint64_t offset);

struct SymbolReference {
    std::string_view name;
    std::string_view version;       // empty: any
    std::string_view version_file;  // the library that had it at link time
    std::uint32_t hash = 0;
    std::uint32_t index = 0;

    static SymbolReference named(std::string_view name, std::string_view version = {});
};

class SymbolTable {
  public:
    struct VersionName {
        std::string_view name;
        std::string_view file;  // empty for one that this file defines
    };

    struct Tables {
        std::vector<std::shared_ptr<void>> mappings;  // which hold the bytes below
        std::string_view symbols;
        std::string_view strings;
        std::string_view gnu_hash;
        std::string_view sysv_hash;
        std::string_view version_indexes;
        std::string_view data_relocations;
        std::string_view call_relocations;
        std::vector<VersionName> versions;  // by index
    };

    enum class Use : std::uint8_t { never, on_call, at_load };

    using Guess = std::function<bool(const SymbolReference&)>;

    explicit SymbolTable(Tables tables);
    // For a file that is only described to us: it refers to nothing, and defines what `guess` says.
    explicit SymbolTable(Guess guess) : gnu_(), guess_(std::move(guess)) {}

    // Undefined and not weak.
    std::vector<SymbolReference> references() const;
    bool defines(const SymbolReference& reference) const;
    // When ld.so looks each symbol up, by index. Reads every relocation.
    std::vector<Use> uses() const;

  private:
    enum class Match { no, yes, if_only_version };

    Match match(std::uint32_t index, const SymbolReference& reference) const;
    template <class Visit>
    void visit_candidates(const SymbolReference& reference, Visit visit) const;
    const VersionName& version_at(std::uint16_t index) const;

    struct GnuHeader {
        std::uint32_t buckets;
        std::uint32_t first_symbol;
        std::uint32_t bloom_words;
        std::uint32_t bloom_shift;
    };

    Tables tables_;
    GnuHeader gnu_;
    Guess guess_;
};

}  // namespace torch_env::loader
