#include "nested/step_exports.hpp"

#include <algorithm>

#include "libraries/later_torch.hpp"
#include "profile/record.hpp"

namespace torch_env::nested {
namespace {

// A comma inside quotes parts none, and an entry that has quotes is left to srun.
Strings plain_entries(const std::string& list) {
    Strings entries;
    bool is_quoted = false;
    for (const std::string& piece : split(list, ',')) {
        const auto quotes = std::ranges::count(piece, '\'') + std::ranges::count(piece, '"');
        if (quotes == 0 && !is_quoted) {
            entries.push_back(piece);
        }
        is_quoted = is_quoted != (quotes % 2 == 1);
    }
    return entries;
}

}  // namespace

Patch exports_hidden_by_us(const std::string& list, const Environment& of_srun) {
    if (!contains(list, "=")) {
        return {};
    }
    // The step adds the hook again, if it needs it.
    Environment kept = of_srun;
    libraries::remove_hook(kept);
    Environment users = kept;
    const profile::Record record = profile::Record::read(users);
    record.undo_edits(users);
    record.loan.take_back(users);
    for (const auto& [name, folders] : record.folders) {
        for (const std::string& folder : folders) {
            users.remove_entry(name, folder);
        }
    }
    Patch patch;
    for (const std::string& entry : plain_entries(list)) {
        const std::string name = entry.substr(0, entry.find('='));
        if (name != entry && of_srun.has(name) && !users.has(name)) {
            const bool keeps_folders = name.ends_with("PATH") && kept.has(name);
            patch[name] = entry.substr(name.size() + 1) + (keeps_folders ? ':' + kept.get(name) : "");
        }
    }
    return patch;
}

}  // namespace torch_env::nested
