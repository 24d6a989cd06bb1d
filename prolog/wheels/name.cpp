#include "wheels/name.hpp"

#include <algorithm>
#include <cctype>

#include "program/packages.hpp"

namespace torch_env::wheels {
namespace {

constexpr std::string_view extension = ".whl";

bool is_made_of(std::string_view text, std::string_view punctuation) {
    return !text.empty() && std::ranges::all_of(text, [punctuation](unsigned char letter) {
        return std::isalnum(letter) != 0 || punctuation.find(static_cast<char>(letter)) != std::string::npos;
    });
}

int stage_of(std::string_view version) {
    if (const std::size_t post = version.find("post"); post != std::string_view::npos) {
        return Version::of(version.substr(post + 4)).part(0);
    }
    return version.find_first_not_of("0123456789.!") == std::string_view::npos ? 0 : -1;
}

// What browsers, wget and Windows make of a name.
std::string repaired(const std::string& file) {
    std::string name = replace_all(replace_all(file, "%2B", "+"), "%2b", "+");
    const std::size_t end = to_lower(name).rfind(extension);
    const std::string_view after = std::string_view(name).substr(std::min(end, name.size()));
    if (end == std::string::npos || after.find_first_not_of("0123456789.", extension.size()) < after.size()) {
        return file;
    }
    name = trim(name.substr(0, std::min(end, name.find('('))));
    return fmt::format("{}{}", replace_all(name, " ", "+"), extension);
}

std::optional<Wheel> parse(const std::string& file) {
    if (!file.ends_with(extension)) {
        return std::nullopt;
    }
    const std::string stem = to_lower(std::string_view(file).substr(0, file.size() - extension.size()));
    const Strings parts = split(stem, '-', Empty::keep);
    const auto is_sound = [](const std::string& part) { return is_made_of(part, "._+!"); };
    if ((parts.size() != 5 && parts.size() != 6) || !std::ranges::all_of(parts, is_sound)) {
        return std::nullopt;
    }
    const std::size_t plus = parts[1].find('+');
    const std::string version = parts[1].substr(0, plus);
    const std::optional<Version> release = Version::parse(version);
    // A sixth part is a build number.
    if (!release || (parts.size() == 6 && !Version::parse(parts[2]))) {
        return std::nullopt;
    }
    const auto tags = parts.end() - 3;
    return Wheel{file,
                 program::normalise_name(parts[0]),
                 version,
                 plus == std::string::npos ? "" : parts[1].substr(plus + 1),
                 *release,
                 stage_of(version),
                 split(tags[0], '.'),
                 split(tags[1], '.'),
                 split(tags[2], '.')};
}

}  // namespace

std::optional<Platform> Wheel::platform() const {
    for (std::size_t at = 0; at < label.size(); at = std::min(label.find('.', at), label.size()) + 1) {
        const std::string_view rest = std::string_view(label).substr(at);
        const auto number_after = [rest](std::string_view prefix) {
            return rest.starts_with(prefix) ? Version::parse(rest.substr(prefix.size())) : std::nullopt;
        };
        if (rest.starts_with("cpu")) {
            return Platform{};
        }
        // cu121 and cuda121 are 12.1, as is cuda12.1.
        if (const auto cuda = rest.starts_with("cuda") ? number_after("cuda") : number_after("cu")) {
            const int first = cuda->part(0);
            return Platform{Stack::cuda, first >= 80 ? fmt::format("{}.{}", first / 10, first % 10)
                                                     : fmt::format("{}.{}", first, cuda->part(1))};
        }
        for (const Toolkit* toolkit : all_toolkits()) {
            const std::string_view name = stack_name(toolkit->stack);
            const auto number = number_after(name);
            if (toolkit->companion.empty() &&
                (number || (toolkit->has_one_index && rest.starts_with(name)))) {
                return Platform{toolkit->stack, number ? number->str() : ""};
            }
        }
    }
    return std::nullopt;
}

Result<Wheel> read_name(const std::string& file) {
    if (std::optional<Wheel> wheel = parse(file)) {
        return std::move(*wheel);
    }
    if (const std::string proper = repaired(file); proper != file && parse(proper)) {
        return failure(ErrorKind::invalid, "has a name that pip does not read; rename it to {}", proper);
    }
    return failure(ErrorKind::invalid,
                   file.ends_with(extension)
                       ? "is not a wheel: its name is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl"
                       : "is not a wheel: its name does not end in .whl");
}

}  // namespace torch_env::wheels
