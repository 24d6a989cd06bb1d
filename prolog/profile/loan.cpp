#include "profile/loan.hpp"

#include <algorithm>
#include <array>

namespace torch_env::profile {
namespace {

bool is_path_list(std::string_view name, const std::string& before, const std::string& after) {
    return is_one_of(name, "PATH CPATH MANPATH PYTHONPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH") ||
           name.ends_with("LIBRARY_PATH") || name.ends_with("INCLUDE_PATH") || name.ends_with("_DIRS") ||
           (!before.empty() && (contains(after, before + ':') || contains(after, ':' + before)));
}

// Empty entries mean the working directory, so they stay.
Strings entries_of(const Environment& environment, std::string_view name) {
    const std::string value = environment.get(name);
    return value.empty() ? Strings{} : split(value, ':', Empty::keep);
}

void set_entries(Environment& environment, const std::string& name, const Strings& entries) {
    environment.apply({{name, entries.empty() ? std::nullopt : std::optional(join(entries, ":"))}});
}

// Lmod writes "/a:2;/b:1", and Environment Modules "/a:2:/b:1". An entry that is not listed has one.
class References {
  public:
    References(const Environment& environment, const std::string& name, bool is_lmod = true) {
        const std::array names{"__LMOD_REF_COUNT_" + name, "__MODULES_SHARE_" + name, name + "_modshare"};
        const auto* const present =
            std::ranges::find_if(names, [&](const std::string& one) { return environment.has(one); });
        variable_ = present != names.end() ? *present : names.at(is_lmod ? 0 : 1);
        const Strings words = split(replace_all(environment.get(variable_), ";", ":"), ':', Empty::keep);
        for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
            counts_[words[i]] = parse_integer(words[i + 1]).value_or(1);
        }
    }

    long of(const std::string& entry) const { return counts_.contains(entry) ? counts_.at(entry) : 1; }

    void add(const std::string& entry, long change) { counts_[entry] = of(entry) + change; }

    void write(Environment& environment) const {
        Strings rows;
        for (const auto& [entry, count] : counts_) {
            if (count > 0) {
                rows.push_back(fmt::format("{}:{}", entry, count));
            }
        }
        const std::string text = join(rows, variable_.starts_with("__LMOD") ? ";" : ":");
        if (environment.has(variable_) || !text.empty()) {
            environment.apply({{variable_, text.empty() ? std::nullopt : std::optional(text)}});
        }
    }

  private:
    std::string variable_;
    std::map<std::string, long> counts_;
};

// Each entry of the user's that a swap took away returns, just ahead of the one that followed it.
Strings with_users_entries(const Strings& users, Strings loaded) {
    auto next = loaded.end();
    for (auto entry = users.rbegin(); entry != users.rend(); ++entry) {
        const auto present = std::ranges::find(loaded, *entry);
        next = present != loaded.end() ? present : loaded.insert(next, *entry);
    }
    return loaded;
}

}  // namespace

bool is_module_state(std::string_view name) {
    constexpr std::array starts{"LMOD_",      "__LMOD_",   "_ModuleTable", "MODULEPATH",   "MODULES_",
                                "__MODULES_", "_LMFILES_", "__Init_",      "LOADEDMODULES"};
    return std::ranges::any_of(starts, [name](const char* start) { return name.starts_with(start); }) ||
           contains(name, "_FAMILY_") || name.ends_with("_modshare");
}

bool is_shared_entry(const Environment& environment, const std::string& name, const std::string& entry) {
    return References(environment, name).of(entry) > 1;
}

Strings::iterator first_system_folder(Strings& path) {
    return std::ranges::find_if(path, [](const std::string& folder) {
        return is_one_of(folder, "/usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin");
    });
}

Loan Loan::make(const Environment& users, Environment& environment) {
    Loan loan{.is_made = true, .theirs = users.list("LOADEDMODULES")};
    for (const auto& [name, value] : users.changes_to(environment)) {
        if (contains(name, "TORCH_ENV_") || name.starts_with("SLURM")) {
            continue;
        }
        if (!value || is_module_state(name)) {
            environment.apply({{name, users.find(name)}});
        } else if (is_path_list(name, users.get(name), *value)) {
            const Strings theirs = entries_of(users, name);
            const Strings all = with_users_entries(theirs, entries_of(environment, name));
            std::ranges::copy_if(all, std::back_inserter(loan.entries[name]),
                                 [&](const std::string& entry) { return !contains(theirs, entry); });
            set_entries(environment, name, all);
        } else {
            loan.before[name] = users.find(name);
            loan.after[name] = value;
        }
    }
    return loan;
}

void Loan::hold(Environment& environment, const Environment& without, bool is_lmod) {
    for (const auto& [name, rest] : environment.changes_to(without)) {
        if (is_module_state(name) || !is_path_list(name, rest.value_or(""), environment.get(name))) {
            continue;
        }
        References references(environment, name, is_lmod);
        for (const std::string& entry : environment.list(name)) {
            if (!contains(without.list(name), entry) && !contains(entries[name], entry)) {
                references.add(entry, 1);
                entries[name].push_back(entry);
            }
        }
        references.write(environment);
    }
}

void Loan::take_back(Environment& environment) const {
    for (const auto& [name, ours] : entries) {
        References references(environment, name);
        Strings list = entries_of(environment, name);
        for (const std::string& entry : ours) {
            if (references.of(entry) <= 1) {
                erase_last(list, entry);
            }
            references.add(entry, -1);
        }
        references.write(environment);
        set_entries(environment, name, list);
    }
    // If the job has loaded one of the same modules, the values may be that one's.
    const Strings loaded = environment.list("LOADEDMODULES");
    if (std::ranges::find_first_of(loaded, modules) != loaded.end()) {
        return;
    }
    for (const auto& [name, value] : before) {
        if (after.contains(name) && environment.find(name) == after.at(name)) {
            environment.apply({{name, value}});
        }
    }
}

void Loan::keep_behind(const Environment& as_left, Environment& environment) const {
    for (const auto& [name, ours] : entries) {
        Strings ahead = as_left.list(name);
        const auto first_of_ours = std::ranges::find_first_of(ahead, ours);
        ahead.erase(first_of_ours != ahead.end() ? first_of_ours : first_system_folder(ahead), ahead.end());
        Strings list = entries_of(environment, name);
        std::stable_partition(list.begin(), list.end(),
                              [&](const std::string& entry) { return contains(ahead, entry); });
        if (!ours.empty() && !list.empty()) {
            set_entries(environment, name, list);
        }
    }
    // A value may be that of a module which has been swapped out.
    const Strings loaded = environment.list("LOADEDMODULES");
    if (!std::ranges::all_of(as_left.list("LOADEDMODULES"),
                             [&](const std::string& name) { return contains(loaded, name); })) {
        return;
    }
    for (const auto& [name, value] : after) {
        if (as_left.has(name) && as_left.find(name) != value) {
            environment.set(name, as_left.get(name));
        }
    }
}

}  // namespace torch_env::profile
