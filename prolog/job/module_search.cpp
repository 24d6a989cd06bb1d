#include "job/module_search.hpp"

#include "torch/installation.hpp"

namespace torch_env {

std::optional<profile::FoundModules> search_modules(const Job& job, const profile::Lacks& lacks,
                                                    bool for_real) {
    profile::Wants wants = job.wants;
    const auto own = torch::platform_of(job.interpreter ? &*job.interpreter : nullptr);
    wants.built_for = own && !own->release.empty() ? own : std::nullopt;
    // Until a profile is loaded, the job's environment has not been given the site's module folders.
    const Environment& start = job.profile && job.unadjusted() != job.incoming
                                   ? job.unadjusted()
                                   : job.chooser().system().environment;
    return job.chooser().find(job.profile.value_or(profile::Profile{}), wants, lacks, start, for_real);
}

std::optional<std::string> module_of(const Job& job, const std::string& path) {
    return profile::module_providing(job.chooser().system(), job.unadjusted(), path, job.request.deadline);
}

}  // namespace torch_env
