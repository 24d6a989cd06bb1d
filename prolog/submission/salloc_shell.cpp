#include "submission/salloc_shell.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "job/job.hpp"
#include "report/text.hpp"
#include "slurm/candidates.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::submission {
namespace {

bool runs_on_submit_host(const Request& request) {
    if (!request.command.empty()) {
        return file_name(request.command.front()) != "srun";
    }
    const auto launch =
        slurm::configured_value(slurm::find_slurm_conf(request.environment), "launchparameters=");
    return !contains(to_lower(launch.value_or("")), "use_interactive_step");
}

}  // namespace

void prepare_salloc_shell(Request request, const slurm::Options& job, protocol::Answer& answer) {
    if (slurm::option_of(job, "client") != "salloc" || job.contains("no-shell") || !request.profile ||
        !runs_on_submit_host(request)) {
        return;
    }
    request.command = request.command.empty() ? Strings{"bash"} : request.command;
    request.task = {.partition = request.task.partition, .in_salloc_shell = true};
    request.mode = Mode::off;
    request.runs = true;
    Context context(std::move(request));
    Prepared prepared = load_modules(context);
    judge_program(context, prepared);
    if (!prepared.usable || !prepared.profile) {
        return;
    }
    if (std::ranges::any_of(prepared.findings.found, &Finding::is_grave)) {
        answer.report +=
            "torch-env: the profile's modules do not load on this host; each srun will load them\n";
        return;
    }
    answer.changes.merge(context.request.environment.changes_to(prepared.environment));
    answer.report += report::job_report(judge(prepared.findings, context.policy(true)),
                                        {.profile = prepared.profile->name, .loaded = prepared.loaded});
}

}  // namespace torch_env::submission
