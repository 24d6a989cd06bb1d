#include "submission/default_gres.hpp"

#include <algorithm>
#include <set>

#include "job/cpu_step.hpp"
#include "job/setup.hpp"
#include "slurm/candidates.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::submission {

namespace {

std::set<std::string> nodes_for(const std::vector<slurm::NodeGroup>& all, const slurm::Options& job) {
    std::set<std::string> nodes;
    for (const slurm::NodeGroup& group : slurm::candidates(all, job)) {
        nodes.insert(group.nodes.begin(), group.nodes.end());
    }
    return nodes;
}

bool are_enough(const std::set<std::string>& nodes, const slurm::Options& job) {
    const std::string listed = slurm::option_of(job, "nodelist");
    return std::ssize(nodes) >= std::max(slurm::node_range(job).least.value_or(1), 1L) &&
           (contains(listed, "/") ||
            std::ranges::all_of(slurm::expand_hosts(listed),
                                [&nodes](const std::string& node) { return nodes.contains(node); }));
}

// A clause, if the site's own rules could turn a job away for its GRES.
std::string rule_against_gres(const slurm::Controller& controller) {
    const auto settings = controller.settings();
    if (!settings) {
        return settings.error().message;
    }
    if (contains(slurm::option_of(*settings, "AccountingStorageEnforce"), "limits")) {
        return "the job's limits may forbid it";
    }
    return slurm::has_job_filter(*settings) ? "the site's job_submit filter may forbid it" : "";
}

}  // namespace

Findings add_default_gres(const Job& here, const profile::Profile& profile, slurm::Options& job) {
    const Request& request = here.request;
    if (profile.default_gres.empty() || slurm::accelerators_asked(job) != slurm::Asked::nothing ||
        job.contains("unreadable") ||
        turns_devices_off(
            program::identify(request.command, request.environment, request.directory).environment({}),
            profile.platform.stack)) {
        return {};
    }
    const auto withheld = [&profile](const std::string& why) {
        return Findings{{gres_was_withheld(profile.default_gres, why)}};
    };
    if (job.contains("clusters")) {
        return withheld("the job is for another cluster");
    }
    const slurm::Controller controller(request.environment, request.deadline.share(1.0 / 3));
    const auto all = controller.node_groups();
    if (!all) {
        return withheld(all.error().message);
    }
    slurm::Options changed = job;
    changed["gres"] = slurm::with_default_gres(slurm::option_of(job, "gres"), profile.default_gres);
    const std::set<std::string> nodes = nodes_for(*all, changed);
    if (!are_enough(nodes, job)) {
        return withheld(nodes.empty() ? "none of the job's nodes has it"
                                      : "too few of the job's nodes have it");
    }
    // Where we promise to stop no job, Slurm must not stop one because of us: a node without the GRES may be
    // the only one with the memory, say.
    if (here.policy().mode != Mode::enforce) {
        const std::string risk = nodes != nodes_for(*all, job) ? "not all of the job's nodes have it"
                                                               : rule_against_gres(controller);
        if (!risk.empty()) {
            return withheld(risk);
        }
    }
    job = std::move(changed);
    return {{gres_was_added(profile.default_gres)}};
}

}  // namespace torch_env::submission
