#include "loader/binding.hpp"

#include <algorithm>

namespace torch_env::loader {

std::optional<SymbolReference> first_unbound(System& system, const ElfFile& file,
                                             std::vector<const ElfFile*> scope, bool lazy) {
    std::vector<const ElfFile*>& known = system.providers_of(file);
    const auto in_scope = [&scope](const ElfFile* provider) {
        return std::find(scope.begin(), scope.end(), provider) != scope.end();
    };
    if (!known.empty() && std::all_of(known.begin(), known.end(), in_scope)) {
        return std::nullopt;
    }

    // Each provider moves to the front when it is first used, since a few of them define nearly everything.
    auto providers_end = scope.begin();
    std::vector<SymbolReference> unbound;
    for (const SymbolReference& reference : file.symbols->references()) {
        const auto provider = std::find_if(
            scope.begin(), scope.end(),
            [&reference](const ElfFile* candidate) { return candidate->symbols->defines(reference); });
        if (provider == scope.end()) {
            unbound.push_back(reference);
        } else if (provider >= providers_end) {
            std::rotate(providers_end++, provider, provider + 1);
        }
    }
    if (unbound.empty()) {
        known.assign(scope.begin(), providers_end);
        return std::nullopt;
    }

    using Use = SymbolTable::Use;
    const std::vector<Use> uses = file.symbols->uses();
    for (const Use fatal : {Use::at_load, Use::on_call}) {
        for (const SymbolReference& reference : unbound) {
            if (uses[reference.index] == fatal && (fatal == Use::at_load || !lazy || file.binds_now)) {
                return reference;
            }
        }
    }
    return std::nullopt;
}

}  // namespace torch_env::loader
