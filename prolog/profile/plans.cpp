#include "profile/plans.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/wire.hpp"

namespace torch_env::profile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, profile, torch, theirs, modules, folders, absent)

Plans::Plans(const Environment& environment) {
    try {
        if (const auto stored = wire::decode(environment.get(plans_variable))) {
            stored->get_to(plans_);
        }
    } catch (const Json::exception&) {
        plans_.clear();
    }
    // The module command would take it for an option.
    std::erase_if(plans_, [](const Plan& plan) {
        return std::ranges::any_of(plan.modules,
                                   [](const std::string& name) { return name.starts_with('-'); });
    });
}

const Plan* Plans::find(const std::string& profile, const std::string& torch) const {
    const auto found = std::ranges::find_if(plans_, [&](const Plan& plan) {
        return plan.profile == profile && (torch.empty() || plan.torch == torch);
    });
    return found == plans_.end() ? nullptr : &*found;
}

void Plans::add(Plan plan) {
    constexpr std::size_t most_kept = 4;
    std::erase_if(plans_,
                  [&](const Plan& old) { return old.profile == plan.profile && old.torch == plan.torch; });
    plans_.insert(plans_.begin(), std::move(plan));
    plans_.resize(std::min(plans_.size(), most_kept));
}

std::optional<std::string> Plans::text() const {
    return plans_.empty() ? std::nullopt : std::optional(wire::encode(plans_));
}

}  // namespace torch_env::profile
