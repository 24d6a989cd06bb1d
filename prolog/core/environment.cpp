#include "core/environment.hpp"

#include <unistd.h>

namespace torch_env {

Environment Environment::from_entries(const Strings& entries) {
    Variables variables;
    for (const std::string& entry : entries) {
        const std::size_t equals = entry.find('=');
        if (equals != std::string::npos && equals > 0) {
            variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
        }
    }
    return Environment(std::move(variables));
}

Environment Environment::from_array(const char* const* entries) {
    Strings copies;
    for (; entries != nullptr && *entries != nullptr; ++entries) {
        copies.emplace_back(*entries);
    }
    return from_entries(copies);
}

Environment Environment::of_this_process() {
    return from_array(environ);
}

const Environment::Variables& Environment::variables() const {
    static const Variables none;
    return variables_ ? *variables_ : none;
}

Environment::Variables& Environment::own_variables() {
    if (variables_.use_count() != 1) {
        variables_ = std::make_shared<Variables>(variables());
    }
    return *variables_;
}

std::optional<std::string> Environment::find(std::string_view name) const {
    const auto found = variables().find(name);
    return found == variables().end() ? std::nullopt : std::optional(found->second);
}

void Environment::set(std::string_view name, std::string_view value) {
    own_variables().insert_or_assign(std::string(name), std::string(value));
}

void Environment::unset(std::string_view name) {
    if (has(name)) {
        own_variables().erase(std::string(name));
    }
}

void Environment::prepend(std::string_view name, const std::string& entry) {
    remove_entry(name, entry);
    set(name, get(name).empty() ? entry : fmt::format("{}:{}", entry, get(name)));
}

void Environment::append(std::string_view name, const std::string& entry) {
    if (!contains(list(name), entry)) {
        set(name, get(name).empty() ? entry : fmt::format("{}:{}", get(name), entry));
    }
}

void Environment::remove_entry(std::string_view name, const std::string& entry) {
    // Empty entries mean the working directory, so they stay.
    Strings kept = split(get(name), ':', Empty::keep);
    if (std::erase(kept, entry) == 0) {
        return;
    }
    if (kept.empty()) {
        unset(name);
    } else {
        set(name, join(kept, ":"));
    }
}

void Environment::apply(const Patch& patch) {
    for (const auto& [name, value] : patch) {
        if (value) {
            set(name, *value);
        } else {
            unset(name);
        }
    }
}

Patch Environment::changes_to(const Environment& later) const {
    Patch patch;
    for (const auto& [name, value] : variables()) {
        if (!later.has(name)) {
            patch[name] = std::nullopt;
        }
    }
    for (const auto& [name, value] : later.variables()) {
        if (find(name) != value) {
            patch[name] = value;
        }
    }
    return patch;
}

Strings Environment::entries() const {
    Strings entries;

    for (const auto& [name, value] : variables()) {
        entries.push_back(fmt::format("{}={}", name, value));
    }
    return entries;
}

}  // namespace torch_env
