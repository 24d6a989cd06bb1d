// A process environment as a value, and the difference between two.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.hpp"
#include "wire/protocol.hpp"

namespace torch_env {

// What a job that has no PATH searches.
inline constexpr std::string_view default_path = "/usr/local/bin:/usr/bin:/bin";

// Copies share their variables until one of them changes.
class Environment {
  public:
    using Variables = std::map<std::string, std::string, std::less<>>;

    Environment() = default;
    explicit Environment(Variables variables)
        : variables_(std::make_shared<Variables>(std::move(variables))) {}

    // From NAME=VALUE strings. As with getenv, the first of a repeated name counts.
    static Environment from_entries(const Strings& entries);
    static Environment from_array(const char* const* entries);
    static Environment of_this_process();

    bool has(std::string_view name) const { return variables().contains(name); }
    std::optional<std::string> find(std::string_view name) const;
    std::string get(std::string_view name) const { return find(name).value_or(""); }
    // The non-empty entries of a colon-separated variable.
    Strings list(std::string_view name) const { return split(get(name), ':'); }

    void set(std::string_view name, std::string_view value);
    void unset(std::string_view name);
    // Each leaves `entry` in a colon-separated variable exactly once, or not at all.
    void prepend(std::string_view name, const std::string& entry);
    void append(std::string_view name, const std::string& entry);
    void remove_entry(std::string_view name, const std::string& entry);

    void apply(const Patch& patch);
    Patch changes_to(const Environment& later) const;

    const Variables& variables() const;
    Strings entries() const;

    bool operator==(const Environment& other) const {
        return variables_ == other.variables_ || variables() == other.variables();
    }

  private:
    Variables& own_variables();

    std::shared_ptr<Variables> variables_;
};

}  // namespace torch_env
