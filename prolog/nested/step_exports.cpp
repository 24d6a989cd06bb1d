#include "nested/step_exports.hpp"

#include "libraries/later_torch.hpp"
#include "profile/record.hpp"
#include "slurm/client_line.hpp"

namespace torch_env::nested {

Patch exports_hidden_by_us(const std::string& list, const Environment& of_srun) {
    const auto values = slurm::values_in_export(list);
    if (values.empty()) {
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
    for (const auto& [name, value] : values) {
        if (of_srun.has(name) && !users.has(name)) {
            const bool keeps_folders = name.ends_with("PATH") && kept.has(name);
            patch[name] = value + (keeps_folders ? ':' + kept.get(name) : "");
        }
    }
    return patch;
}

}  // namespace torch_env::nested
