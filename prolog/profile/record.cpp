#include "profile/record.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/wire.hpp"

namespace torch_env::profile {
namespace {

constexpr std::string_view record_variable = "_TORCH_ENV_RECORD";

std::map<std::string, Strings> read_lists(const Json& stored) {
    std::map<std::string, Strings> lists;
    for (const auto& [name, list] : wire::to_patch(stored)) {
        lists[name] = split(list.value_or(""), ':');
    }
    return lists;
}

Json stored_lists(const std::map<std::string, Strings>& lists) {
    Patch joined;
    for (const auto& [name, list] : lists) {
        joined[name] = join(list, ":");
    }
    return wire::from_patch(joined);
}

Loan read_loan(const Json& stored) {
    if (stored.is_null()) {
        return {};
    }
    return {true,
            stored.at("modules"),
            stored.at("theirs"),
            read_lists(stored.at("entries")),
            wire::to_patch(stored.at("before")),
            wire::to_patch(stored.at("after"))};
}

Json stored_loan(const Loan& loan) {
    if (!loan.is_made) {
        return {};
    }
    return {{"modules", loan.modules},
            {"theirs", loan.theirs},
            {"entries", stored_lists(loan.entries)},
            {"before", wire::from_patch(loan.before)},
            {"after", wire::from_patch(loan.after)}};
}

}  // namespace

Record Record::read(const Environment& environment) {
    Record record;
    try {
        const Json stored = wire::decode(environment.get(record_variable)).value_or(Json());
        if (stored.is_object()) {
            record.profile = stored.at("profile");
            record.modules = stored.at("modules");
            record.on_submit_host = stored.value("on_submit_host", false);
            record.folders = read_lists(stored.value("folders", Json()));
            record.loan = read_loan(stored.value("loan", Json()));
            Patch before = wire::to_patch(stored.at("before"));
            for (const auto& [name, after] : wire::to_patch(stored.at("after"))) {
                record.edits[name] = {before[name], after};
            }
        }
    } catch (const Json::exception&) {
        return {};
    }
    return record;
}

void Record::write(Environment& environment) const {
    Patch before;
    Patch after;
    for (const auto& [name, edit] : edits) {
        before[name] = edit.before;
        after[name] = edit.after;
    }
    environment.set(record_variable, wire::encode({{"profile", profile},
                                                   {"modules", modules},
                                                   {"on_submit_host", on_submit_host},
                                                   {"folders", stored_lists(folders)},
                                                   {"loan", stored_loan(loan)},
                                                   {"before", wire::from_patch(before)},
                                                   {"after", wire::from_patch(after)}}));
}

void Record::add_edits(const Environment& before, const Environment& after) {
    for (const auto& [name, value] : before.changes_to(after)) {
        // Slurm writes its own variables anew for every step.
        if (!name.starts_with("SLURM")) {
            edits.try_emplace(name, Edit{before.find(name), {}}).first->second.after = value;
        }
    }
}

void Record::undo_edits(Environment& environment) const {
    for (const auto& [name, edit] : edits) {
        if (environment.find(name) == edit.after) {
            environment.apply({{name, edit.before}});
        } else if (name.ends_with("PATH")) {
            const Strings earlier = split(edit.before.value_or(""), ':');
            for (const std::string& entry : split(edit.after.value_or(""), ':')) {
                if (!contains(earlier, entry)) {
                    environment.remove_entry(name, entry);
                }
            }
        }
    }
}

void Record::add_folders(const Environment& before, const Environment& after) {
    for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
        Strings ours = after.list(name);
        std::erase_if(ours, [&, earlier = before.list(name)](const std::string& folder) {
            return contains(earlier, folder) && !contains(folders[name], folder);
        });
        folders[name] = ours;
    }
}

void Record::restore_folders(Environment& environment) const {
    const Strings loaded = environment.list("LOADEDMODULES");
    if (!std::ranges::all_of(modules, [&](const std::string& name) { return contains(loaded, name); })) {
        return;
    }
    for (const auto& [name, ours] : folders) {
        Strings list = environment.list(name);
        Strings lost = ours;
        std::erase_if(lost, [&list](const std::string& folder) { return contains(list, folder); });
        if (!lost.empty()) {
            list.insert(first_system_folder(list), lost.begin(), lost.end());
            environment.set(name, join(list, ":"));
        }
    }
}

void amend(Environment& environment, const Environment& changed) {
    if (changed != environment) {
        Record record = Record::read(environment);
        record.add_edits(environment, changed);
        environment = changed;
        record.write(environment);
    }
}

}  // namespace torch_env::profile
