#include "wheels/requirement.hpp"

#include <algorithm>
#include <tuple>

namespace torch_env::wheels {
namespace {

constexpr std::string_view relation_letters = "<>=!~";

bool begins_like(const Version& release, const Version& prefix, std::size_t parts) {
    for (std::size_t index = 0; index < parts; ++index) {
        if (release.part(index) != prefix.part(index)) {
            return false;
        }
    }
    return true;
}

bool meets_clause(const Wheel& wheel, const std::string& clause) {
    const std::string relation = clause.substr(0, clause.find_first_not_of(relation_letters));
    const std::string version = replace_all(clause.substr(relation.size()), ".*", "");
    const Result<Wheel> named = read_name(fmt::format("torch-{}-py3-none-any.whl", version));
    if (!named) {
        return true;
    }
    const std::size_t parts = named->release.parts.size();
    const auto order = std::tie(wheel.release, wheel.stage) <=> std::tie(named->release, named->stage);
    if (relation.starts_with("==") || relation == "!=") {
        const bool is_same = clause.ends_with(".*")
                                 ? begins_like(wheel.release, named->release, parts)
                                 : std::is_eq(order) && (named->label.empty() || named->label == wheel.label);
        return is_same != (relation == "!=");
    }
    if (relation == "~=") {
        return std::is_gteq(order) && begins_like(wheel.release, named->release, parts - 1);
    }
    if (relation == "<" || relation == ">") {
        // Neither admits a pre-release or post-release of the very release that it names.
        const auto strict = named->stage == 0 ? wheel.release <=> named->release : order;
        return relation == "<" ? std::is_lt(strict) : std::is_gt(strict);
    }
    return relation == "<=" ? std::is_lteq(order) : relation != ">=" || std::is_gteq(order);
}

}  // namespace

std::string required_torch(std::string_view metadata) {
    constexpr std::string_view field = "requires-dist:torch";
    Strings clauses;
    for (const std::string& line : split_lines(metadata)) {
        if (line.empty()) {
            break;
        }
        std::string bare = to_lower(line);
        std::erase_if(bare, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
        if (bare.starts_with(field) && bare.find_first_of(relation_letters) == field.size() &&
            !contains(bare, ";")) {
            clauses.push_back(bare.substr(field.size()));
        }
    }
    return join(clauses, ",");
}

bool satisfies(const Wheel& wheel, const std::string& specifiers) {
    return std::ranges::all_of(split(specifiers, ','),
                               [&wheel](const std::string& clause) { return meets_clause(wheel, clause); });
}

}  // namespace torch_env::wheels
