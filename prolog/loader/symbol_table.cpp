#include "loader/symbol_table.hpp"

#include <algorithm>

namespace torch_env::loader {
namespace {

constexpr std::uint16_t hidden_version = 0x8000;
constexpr std::uint16_t version_mask = 0x7fff;

std::uint32_t word_at(std::string_view table, std::uint64_t index) {
    return read_at<std::uint32_t>(table, index * sizeof(std::uint32_t));
}

std::uint32_t sysv_hash(std::string_view name) {
    std::uint32_t hash = 0;
    for (const char letter : name) {
        hash = (hash << 4U) + static_cast<unsigned char>(letter);
        hash = (hash ^ ((hash & 0xf0000000U) >> 24U)) & 0x0fffffffU;
    }
    return hash;
}

bool is_definition(const Elf64_Sym& symbol) {
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    const unsigned visibility = ELF64_ST_VISIBILITY(symbol.st_other);
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL &&
           type != STT_SECTION && type != STT_FILE && visibility != STV_HIDDEN && visibility != STV_INTERNAL;
}

}  // namespace

std::string_view string_at(std::string_view strings, std::uint64_t offset) {
    if (offset >= strings.size()) {
        return {};
    }
    strings.remove_prefix(offset);
    return strings.substr(0, strings.find('\0'));
}

SymbolReference SymbolReference::named(std::string_view name, std::string_view version) {
    std::uint32_t hash = 5381;
    for (const char letter : name) {
        hash = hash * 33 + static_cast<unsigned char>(letter);
    }
    return {.name = name, .version = version, .hash = hash};
}

SymbolTable::SymbolTable(Tables tables)
    : tables_(std::move(tables)), gnu_(read_at<GnuHeader>(tables_.gnu_hash, 0)) {}

const SymbolTable::VersionName& SymbolTable::version_at(std::uint16_t index) const {
    static const VersionName none;
    index &= version_mask;
    return index < tables_.versions.size() ? tables_.versions[index] : none;
}

std::vector<SymbolReference> SymbolTable::references() const {
    // A GNU hash table starts after the undefined symbols, unless it is empty: then it says nothing.
    std::uint64_t count = tables_.symbols.size() / sizeof(Elf64_Sym);
    if (gnu_.first_symbol > 1) {
        count = std::min<std::uint64_t>(count, gnu_.first_symbol);
    } else if (!tables_.sysv_hash.empty()) {
        count = std::min<std::uint64_t>(count, word_at(tables_.sysv_hash, 1));
    }
    std::vector<SymbolReference> references;
    for (std::uint32_t index = 1; index < count; ++index) {
        const auto symbol = read_at<Elf64_Sym>(tables_.symbols, index * sizeof(Elf64_Sym));
        if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL) {
            const VersionName& version =
                version_at(read_at<std::uint16_t>(tables_.version_indexes, index * sizeof(std::uint16_t)));
            SymbolReference& reference = references.emplace_back(
                SymbolReference::named(string_at(tables_.strings, symbol.st_name), version.name));
            reference.version_file = version.file;
            reference.index = index;
        }
    }
    return references;
}

SymbolTable::Match SymbolTable::match(std::uint32_t index, const SymbolReference& reference) const {
    const auto symbol = read_at<Elf64_Sym>(tables_.symbols, index * sizeof(Elf64_Sym));
    if (!is_definition(symbol) || string_at(tables_.strings, symbol.st_name) != reference.name) {
        return Match::no;
    }
    const auto version = read_at<std::uint16_t>(tables_.version_indexes, index * sizeof(std::uint16_t));
    const bool hidden = (version & hidden_version) != 0;
    if (!reference.version.empty()) {
        const std::string_view defined = version_at(version).name;
        return defined == reference.version || (defined.empty() && !hidden) ? Match::yes : Match::no;
    }
    // A reference from before the library had versions takes the oldest, or else the default.
    if ((version & version_mask) < 3) {
        return Match::yes;
    }
    return hidden ? Match::no : Match::if_only_version;
}

template <class Visit>
void SymbolTable::visit_candidates(const SymbolReference& reference, Visit visit) const {
    if (gnu_.buckets != 0 && gnu_.bloom_words != 0) {
        const std::string_view table = tables_.gnu_hash;
        const std::uint32_t hash = reference.hash;
        const auto bloom = read_at<std::uint64_t>(
            table, sizeof(GnuHeader) + ((hash / 64) & (gnu_.bloom_words - 1)) * sizeof(std::uint64_t));
        if (((bloom >> (hash % 64)) & (bloom >> ((hash >> (gnu_.bloom_shift % 32)) % 64)) & 1U) == 0) {
            return;
        }
        const std::uint64_t buckets = 4 + std::uint64_t{gnu_.bloom_words} * 2;
        std::uint32_t index = word_at(table, buckets + hash % gnu_.buckets);
        if (index == 0 || index < gnu_.first_symbol) {
            return;
        }
        for (std::uint64_t at = buckets + gnu_.buckets + index - gnu_.first_symbol; at < table.size() / 4;
             ++at, ++index) {
            const std::uint32_t entry = word_at(table, at);
            if ((entry | 1U) == (hash | 1U)) {
                visit(index);
            }
            if ((entry & 1U) != 0) {
                return;
            }
        }
    } else if (const std::uint64_t buckets = word_at(tables_.sysv_hash, 0); buckets != 0) {
        std::uint32_t index = word_at(tables_.sysv_hash, 2 + sysv_hash(reference.name) % buckets);
        // The bound ends a chain that damage has turned into a ring.
        for (std::size_t steps = tables_.sysv_hash.size() / 4; index != 0 && steps > 0; --steps) {
            visit(index);
            index = word_at(tables_.sysv_hash, 2 + buckets + index);
        }
    }
}

bool SymbolTable::defines(const SymbolReference& reference) const {
    if (guess_) {
        return guess_(reference);
    }
    bool found = false;
    int versions = 0;
    visit_candidates(reference, [&](std::uint32_t index) {
        const Match result = match(index, reference);
        found = found || result == Match::yes;
        versions += result == Match::if_only_version ? 1 : 0;
    });
    return found || versions == 1;
}

std::vector<SymbolTable::Use> SymbolTable::uses() const {
    std::vector<Use> uses(tables_.symbols.size() / sizeof(Elf64_Sym), Use::never);
    const auto mark = [&uses](std::string_view relocations, Use use) {
        for (std::size_t at = 0; at < relocations.size(); at += sizeof(Elf64_Rela)) {
            const std::uint64_t index = ELF64_R_SYM(read_at<Elf64_Rela>(relocations, at).r_info);
            if (index < uses.size()) {
                uses[index] = use;
            }
        }
    };
    mark(tables_.call_relocations, Use::on_call);
    mark(tables_.data_relocations, Use::at_load);
    return uses;
}

}  // namespace torch_env::loader
