#include "job/module_search.hpp"

#include "torch/installation.hpp"

namespace torch_env {
namespace {

// Each runs the module command.
constexpr int most_trials = 12;

class ModuleSearch {
  public:
    ModuleSearch(const Job& job, const ModuleTest& test)
        : job_(job),
          test_(test),
          // Until a profile is loaded, the job's environment has not been given the site's module folders.
          start_(job.profile && job.unadjusted() != job.incoming ? job.unadjusted()
                                                                 : job.chooser().system().environment) {}

    std::optional<FoundModules> extend(const Strings& chosen, Strings kinds, const std::string& kind,
                                       const Strings& named) {
        if (kind.empty() || contains(kinds, kind)) {
            return std::nullopt;
        }
        kinds.push_back(kind);
        for (const std::string& candidate : named.empty() ? candidates(kind) : named) {
            if (job_.request.deadline.passed() || ++trials_ > most_trials) {
                break;
            }
            Strings modules = chosen;
            modules.push_back(candidate);
            const auto trial = job_.chooser().load_as_user(modules, start_);
            if (!trial) {
                continue;
            }
            const std::optional<std::string> next = test_(trial->first);
            if (!next) {
                return FoundModules{modules, trial->first, trial->second};
            }
            if (auto found = extend(modules, kinds, *next, {})) {
                return found;
            }
        }
        return std::nullopt;
    }

  private:
    // For the CUDA or ROCm of the torch at hand, where that is not the profile's.
    Strings candidates(const std::string& kind) const {
        profile::Profile profile = job_.profile.value_or(profile::Profile{});
        const auto own = torch::platform_of(job_.interpreter ? &*job_.interpreter : nullptr);
        profile.platform = own && !own->release.empty() ? *own : profile.platform;
        return job_.chooser().suggestions(kind, profile, job_.wants, start_);
    }

    const Job& job_;
    const ModuleTest& test_;
    const Environment& start_;
    int trials_ = 0;
};

}  // namespace

std::optional<FoundModules> search_modules(const Job& job, const std::string& kind, const ModuleTest& test,
                                           const Strings& named) {
    return kind.empty() ? std::nullopt : ModuleSearch(job, test).extend({}, {}, kind, named);
}

std::optional<std::string> module_of(const Job& job, const std::string& path) {
    return profile::module_providing(job.chooser().system(), job.unadjusted(), path, job.request.deadline);
}

}  // namespace torch_env
