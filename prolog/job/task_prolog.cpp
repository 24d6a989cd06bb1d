#include "job/task_prolog.hpp"

#include <algorithm>

#include "batch/task_prolog.hpp"
#include "batch/variables.hpp"
#include "core/files.hpp"
#include "job/command_text.hpp"
#include "slurm/node_config.hpp"

namespace torch_env {
namespace {

// No variable gives a job a device that it cannot open, or repairs the site's modules.
bool is_curable(const Finding& finding) {
    const Needs needs = check_of(finding).needs;
    return finding.is_fault() && finding.culprit != Culprit::site && needs != Needs::devices &&
           needs != Needs::request && needs != Needs::profile;
}

bool bears_on(const std::string& variable, const Finding& finding, const std::string& job_text) {
    if (variable.ends_with("_VISIBLE_DEVICES")) {
        return check_of(finding).changes_with_device_choice;
    }
    if (is_one_of(variable, check_of(finding).lifted_by)) {
        return true;
    }
    // The reading of a script rests on its variables, but for those that it expects the node to set.
    const bool is_relied_on = contains(job_text, variable) && !batch::is_set_in_job(variable);
    const auto starts_it = [&variable](const std::string& start) { return variable.starts_with(start); };
    return check_of(finding).needs != Needs::device_variables &&
           (batch::steers_python(variable) || is_relied_on ||
            std::ranges::any_of(split("ASCEND_ APPTAINER SINGULARITY", ' '), starts_it));
}

void allow_for(const TaskProlog& prolog, const Request& request, const std::string& job_text,
               Findings& findings) {
    const std::string path = join_path(request.directory, prolog.path);
    const std::optional<Strings> variables =
        batch::variables_of_prolog(prolog.is_seen ? plain_text(path) : "");
    for (Finding& finding : findings.found) {
        if (!is_curable(finding)) {
            continue;
        }
        if (!variables) {
            finding.cast_doubt("a task prolog runs later, and what it changes cannot be told");
        }
        for (const std::string& variable : variables.value_or(Strings{})) {
            if (bears_on(variable, finding, job_text)) {
                finding.cast_doubt("a task prolog runs later, and may change " + variable);
            }
        }
    }
}

}  // namespace

void allow_for_task_prologs(Findings& findings, const Request& request, std::optional<TaskProlog> of_site,
                            const std::string& script) {
    if (std::ranges::none_of(findings.found, is_curable)) {
        return;
    }
    if (!of_site) {
        const std::string conf = slurm::find_slurm_conf(request.environment);
        of_site = {slurm::configured_value(conf, "taskprolog=").value_or("")};
    }
    const TaskProlog of_user{request.task.prolog.empty() ? request.environment.get("SLURM_TASK_PROLOG")
                                                         : request.task.prolog};
    for (const TaskProlog& prolog : {*of_site, of_user}) {
        if (!prolog.path.empty()) {
            allow_for(prolog, request, command_text(request) + script, findings);
        }
    }
}

}  // namespace torch_env
