#include "wheels/pairs.hpp"

#include <nlohmann/json.hpp>

#include "node/tables.hpp"
#include "wheels/requirement.hpp"

namespace torch_env::wheels {

Result<Pairs> Pairs::read(Lua& lua) {
    const Result<Json> table = lua.data("companions");
    const auto ascend = node::read_tables(lua, "ascend", [](const Json& data) {
        return data.at("torch_npu").get<std::map<std::string, Strings>>();
    });
    if (!table || !ascend) {
        return failure(table ? ascend.error() : table.error());
    }
    Pairs pairs;
    pairs.torch_npu_by_cann_ = *ascend;
    try {
        for (const auto& [package, entry] : table->items()) {
            Rule& rule = pairs.rules_[package];
            entry.at("series").get_to(rule.series);
            if (entry.value("exceptions", Json()).is_object()) {
                entry.at("exceptions").get_to(rule.exceptions);
            }
            rule.stable = Version::parse(entry.value("stable", ""));
        }
    } catch (const Json::exception& error) {
        return failure(ErrorKind::invalid, "the table `companions` is malformed: {}", error.what());
    }
    return pairs;
}

Strings Pairs::companions() const {
    Strings packages{std::string(npu_package)};
    for (const auto& rule : rules_) {
        packages.push_back(rule.first);
    }
    return packages;
}

bool Pairs::is_companion(const std::string& package) const {
    return package == npu_package || rules_.contains(package);
}

bool Pairs::is_stable(const Wheel& companion) const {
    const auto rule = rules_.find(companion.package);
    return rule != rules_.end() && rule->second.stable && rule->second.stable <= companion.release;
}

bool Pairs::go_together(const Wheel& torch, const Wheel& companion, const std::string& required) const {
    // Both check at import that they were built with the same CUDA.
    if (torch.platform() && companion.platform() && torch.platform() != companion.platform()) {
        return false;
    }
    if (!required.empty()) {
        return satisfies(torch, required);
    }
    const std::optional<Version> own = release_for(torch, companion.package);
    if (!own || companion.release == own || !is_stable(companion)) {
        return companion.release == own;
    }
    return !rules_.at(companion.package).exceptions.contains(torch.release.str()) &&
           companion.release.series() <= own;
}

std::optional<Version> Pairs::release_for(const Wheel& torch, const std::string& package) const {
    if (package == npu_package) {
        return torch.release;
    }
    const Rule& rule = rules_.at(package);
    if (const auto exception = rule.exceptions.find(torch.release.str());
        exception != rule.exceptions.end()) {
        return Version::parse(exception->second);
    }
    const auto series = rule.series.find(std::to_string(torch.release.part(0)));
    if (series == rule.series.end()) {
        return std::nullopt;
    }
    const auto [major, offset] = series->second;
    return Version{{major, torch.release.part(1) + offset, torch.release.part(2)}};
}

std::string Pairs::cann_misfit(const Wheel& wheel, const std::string& cann) const {
    const auto own = torch_npu_by_cann_.find(cann);
    if (own == torch_npu_by_cann_.end() || contains(own->second, wheel.version)) {
        return "";
    }
    for (const auto& [release, versions] : torch_npu_by_cann_) {
        if (contains(versions, wheel.version)) {
            return fmt::format("is for CANN {}, not {}", release, cann);
        }
    }
    return "";
}

}  // namespace torch_env::wheels
