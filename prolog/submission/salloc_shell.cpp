#include "submission/salloc_shell.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "pipeline/flow.hpp"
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

void prepare_salloc_shell(Session& session, Request request, const slurm::Options& job,
                          protocol::Answer& answer) {
    if (slurm::option_of(job, "client") != "salloc" || job.contains("no-shell") || !request.profile ||
        !runs_on_submit_host(request)) {
        return;
    }
    request.command = request.command.empty() ? Strings{"bash"} : request.command;
    request.task = {.partition = request.task.partition, .in_salloc_shell = true};
    request.mode = Mode::off;
    request.runs = true;

    const Job shell = pipeline::prepare(session, session.here, std::move(request));
    if (!shell.usable || !shell.profile) {
        return;
    }
    if (shell.findings.has_grave()) {
        answer.report +=
            "torch-env: the profile's modules do not load on this host; each srun will load them\n";
        return;
    }
    answer.changes.merge(shell.request.environment.changes_to(shell.environment));
    answer.report += report::job_report(decide(shell.findings, shell.policy()),
                                        {.profile = shell.profile->name, .loaded = shell.loaded});
}

}  // namespace torch_env::submission
