#include "core/combine.hpp"

namespace torch_env {

Combined combine(const std::vector<Findings>& parts, const Policy& policy, Sameness sameness) {
    Combined all;
    std::vector<Finding>& found = all.findings.found;
    for (std::size_t part = 0; part < parts.size(); ++part) {
        for (const Finding& finding : parts[part].found) {
            const auto same = std::ranges::find_if(found, [&](const Finding& other) {
                return other.id == finding.id && (!sameness.summary || other.summary == finding.summary) &&
                       (!sameness.basis || other.basis == finding.basis);
            });
            const auto index = static_cast<std::size_t>(same - found.begin());
            if (same == found.end()) {
                found.push_back(finding);
                all.sources.emplace_back();
            } else if ((finding.is_grave() && !same->is_grave()) ||
                       (finding.is_fault() && !same->is_fault())) {
                *same = finding;
            }
            all.sources[index].push_back(part);
        }
        for (const NotChecked& gap : parts[part].not_checked) {
            if (std::ranges::count(all.findings.not_checked, gap) == 0) {
                all.findings.not_checked.push_back(gap);
            }
        }
        all.fails.push_back(std::ranges::any_of(
            parts[part].found, [&](const Finding& finding) { return would_refuse(finding, policy); }));
    }
    if (const auto failing = std::ranges::count(all.fails, true); failing > 0) {
        all.doom = failing == std::ssize(parts) ? Combined::Doom::all : Combined::Doom::some;
    }
    return all;
}

}  // namespace torch_env
