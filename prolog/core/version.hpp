// Dotted release numbers.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torch_env {

// Compared part by part, with a missing part as zero: 12.1 == 12.1.0 < 12.10.
struct Version {
    std::vector<int> parts;

    // The numbers that the text starts with: "2.3.0+cu121" gives 2.3.0.
    static std::optional<Version> parse(std::string_view text);
    // With no parts, if it starts with none.
    static Version of(std::string_view text) { return parse(text).value_or(Version{}); }
    // As `parse`, for what follows the first `marker`, past blanks.
    static std::optional<Version> after(std::string_view text, std::string_view marker);

    int part(std::size_t index) const { return index < parts.size() ? parts[index] : 0; }
    // Its major and minor: 2.3 for 2.3.1.
    Version series() const { return {{part(0), part(1)}}; }
    std::string str() const;

    std::strong_ordering operator<=>(const Version& other) const;
    bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace torch_env
