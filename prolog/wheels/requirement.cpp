#include "wheels/requirement.hpp"

#include <algorithm>
#include <tuple>

namespace torch_env::wheels {
namespace {

// Only its version means anything.
Result<Wheel> wheel_of(const std::string& version) {
    return read_name(fmt::format("any-{}-py3-none-any.whl", version));
}

bool begins_like(const Version& release, const Version& prefix, std::size_t parts) {
    for (std::size_t index = 0; index < parts; ++index) {
        if (release.part(index) != prefix.part(index)) {
            return false;
        }
    }
    return true;
}

bool meets_clause(const Wheel& wheel, const std::string& clause) {
    const std::string relation = clause.substr(0, clause.find_first_not_of("<>=!~"));
    const Result<Wheel> named = wheel_of(replace_all(clause.substr(relation.size()), ".*", ""));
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
    Strings clauses;
    for (const program::Requirement& wanted : program::requirements_in(metadata)) {
        if (wanted.name == "torch" && !wanted.is_extra && !wanted.specifiers.empty()) {
            clauses.push_back(wanted.specifiers);
        }
    }
    return join(clauses, ",");
}

bool satisfies(const Wheel& wheel, const std::string& specifiers) {
    return std::ranges::all_of(split(specifiers, ','),
                               [&wheel](const std::string& clause) { return meets_clause(wheel, clause); });
}

bool is_met_by(const program::Requirement& requirement, const std::string& version) {
    const Result<Wheel> wheel = wheel_of(version);
    return !wheel || satisfies(*wheel, requirement.specifiers);
}

}  // namespace torch_env::wheels
