#include "imports/requirements.hpp"

#include "core/files.hpp"
#include "program/packages.hpp"
#include "wheels/requirement.hpp"

namespace torch_env::imports {

bool Requirement::is_met_by(const std::string& version) const {
    const auto wheel = wheels::read_name(fmt::format("any-{}-py3-none-any.whl", version));
    return !wheel || wheels::satisfies(*wheel, specifiers);
}

std::optional<Version> Requirement::lower_bound() const {
    for (const std::string& clause : split(specifiers, ',')) {
        if (clause.starts_with('>') || clause.starts_with("~=") || clause.starts_with("==")) {
            return Version::parse(clause.substr(std::min(clause.find_first_not_of(">=~"), clause.size())));
        }
    }
    return std::nullopt;
}

std::vector<Requirement> requirements_of(const program::Distribution& distribution) {
    constexpr std::string_view field = "Requires-Dist:";
    const std::string text =
        read_file(distribution.metadata + "/METADATA", std::size_t{256} << 10U).value_or("");
    std::vector<Requirement> requirements;
    for (const std::string& line : split_lines(std::string_view(text).substr(0, text.find("\n\n")))) {
        std::string bare = line.starts_with(field) ? line.substr(field.size()) : "";
        std::erase_if(bare, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
        const Strings parts = split(bare, ';');
        const bool is_extra =
            parts.size() == 2 && parts[1].starts_with("extra==") && !contains(parts[1], "_version");
        if ((parts.size() == 1 || is_extra) && !contains(parts[0], "@")) {
            requirements.push_back(
                {program::normalise_name(parts[0].substr(0, parts[0].find_first_of("[<>=!~"))),
                 parts[0].substr(std::min(parts[0].find_first_of("<>=!~"), parts[0].size())), is_extra});
        }
    }
    return requirements;
}

}  // namespace torch_env::imports
