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
    const Result<std::string> all = slurm::Controller(request.environment, request.deadline)
                                        .ask({"scontrol", "--all", "--oneliner", "show", "partitions"});
    for (const std::string& line : split(all.value_or(""), '\n')) {
        if (slurm::field_of(line, "Default") == "YES") {
            return {slurm::field_of(line, "PartitionName")};
        }
    }
    return {};
}

}  // namespace

bool adopt_default(Session& session, Request& request, const protocol::Question& question) {
    Request as_run = request;
    const Submitted submitted = read_submission(as_run, question.job);
    as_run.script = submitted.script;
    as_run.task.asked = submitted.options;
    // The cheapest first: a few files, then slurmctld, and only then the job's modules and its Python.
    if (!submitted.unexamined.empty() || submitted.options.contains("hetjob") ||
        !pipeline::may_use_torch(session, as_run)) {
        return false;
    }
    const Strings partitions = possible_partitions(request, question.job);
    const std::string value =
        partitions.empty() ? "" : slurm::option_of(question.defaults, partitions.front());
    const auto has_it = [&](const std::string& name) {
        return slurm::option_of(question.defaults, name) == value;
    };
    return !value.empty() && std::ranges::all_of(partitions, has_it) &&
           pipeline::is_seen_to_use_torch(session, std::move(as_run)) &&
           pipeline::take_default(session, request, value);
}

}  // namespace torch_env::submission
