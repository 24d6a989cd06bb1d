#include "submission/by_default.hpp"

#include "pipeline/site_default.hpp"
#include "slurm/candidates.hpp"
#include "submission/submitted.hpp"

namespace torch_env::submission {
namespace {

Strings possible_partitions(const Request& request, const slurm::Options& options) {
    if (options.contains("partition")) {
        return split(options.at("partition"), ',');
    }
    if (!request.task.partition.empty()) {
        return {request.task.partition};
    }
    const auto groups = slurm::Controller(request.environment, request.deadline)
                            .node_groups()
                            .value_or(std::vector<slurm::NodeGroup>{});
    const auto usual = std::ranges::find_if(groups, &slurm::NodeGroup::is_default);
    return usual == groups.end() ? Strings{} : Strings{usual->partition};
}

}  // namespace

bool adopt_default(Session& session, Request& request, const protocol::Question& question) {
    Request as_run = request;
    const Submitted submitted = read_submission(as_run, question.job);
    as_run.script = submitted.script;
    as_run.task.asked = submitted.options;
    if (!submitted.unexamined.empty() || submitted.options.contains("hetjob") ||
        !may_run_python(as_run, submitted) || !pipeline::is_seen_to_use_torch(session, std::move(as_run))) {
        return false;
    }
    const Strings partitions = possible_partitions(request, question.job);
    const std::string value =
        partitions.empty() ? "" : slurm::option_of(question.defaults, partitions.front());
    return !value.empty() && std::ranges::all_of(partitions, [&](const std::string& partition) {
        return slurm::option_of(question.defaults, partition) == value;
    }) && pipeline::take_default(session, request, value);
}

}  // namespace torch_env::submission
