#include "core/version.hpp"

#include <algorithm>
#include <charconv>

#include "core/text.hpp"

namespace torch_env {

std::optional<Version> Version::parse(std::string_view text) {
    Version version;
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at != end && *at != '-';) {
        int number = 0;
        const auto [next, error] = std::from_chars(at, end, number);
        if (error != std::errc{}) {
            break;
        }
        version.parts.push_back(number);
        at = next != end && *next == '.' ? next + 1 : end;
    }
    return version.parts.empty() ? std::nullopt : std::optional(version);
}

std::optional<Version> Version::after(std::string_view text, std::string_view marker) {
    const std::size_t at = text.find(marker);
    return at == std::string_view::npos ? std::nullopt : parse(trim(text.substr(at + marker.size(), 32)));
}

std::string Version::str() const {
    std::string text;
    for (const int number : parts) {
        text.append(text.empty() ? "" : ".").append(std::to_string(number));
    }
    return text;
}

std::strong_ordering Version::operator<=>(const Version& other) const {
    for (std::size_t i = 0; i < std::max(parts.size(), other.parts.size()); ++i) {
        if (part(i) != other.part(i)) {
            return part(i) <=> other.part(i);
        }
    }
    return std::strong_ordering::equal;
}

}  // namespace torch_env
