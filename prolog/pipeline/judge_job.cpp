#include "pipeline/judge_job.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "devices/device.hpp"
#include "job/command_text.hpp"
#include "job/site_rules.hpp"
#include "pipeline/cpu_step.hpp"
#include "pipeline/job_script.hpp"
#include "pipeline/task.hpp"
#include "program/shebang.hpp"
#include "submission/default_gres.hpp"

namespace torch_env::pipeline {
namespace {

constexpr std::size_t longest_job_script = std::size_t{4} << 20U;

// A step's shell is not judged, but a torch that it activates may excuse a gap in the profile, and a
// variable that it sets may excuse the want of a device.
void judge_step(Context& context, Prepared& prepared) {
    Prepared with_hint = prepared;
    judge_program(context, prepared);
    const bool has_gap = std::ranges::any_of(prepared.findings.found, [](const Finding& finding) {
        return finding.is_grave() && group_of(finding.id) == "library";
    });
    const bool may_lack_device = prepared.platform && prepared.platform->stack != Stack::cpu &&
                                 prepared.program.kind == program::Kind::unknown &&
                                 !context.request.task.job_has_gpus;
    if (!has_gap && !(may_lack_device && contains(command_text(context.request), "_VISIBLE_DEVICES"))) {
        return;
    }
    const JobCommands job = examine_script(context, with_hint, std::nullopt);
    if (has_gap && job.is_script) {
        prepared = std::move(with_hint);
    }
    prepared.is_cpu_script = turns_devices_off(job, prepared);
}

Findings judge_here(const Examined& examined, const Prepared& of_job,
                    std::optional<devices::TaskSurvey>& survey) {
    Context context(examined.request);
    Prepared prepared = examined.prepared;
    judge_program(context, prepared);
    Findings findings = prepared.findings;
    findings.add(run_site_checks(context, prepared));
    if (prepared.platform && platform_of_torch(prepared)) {
        if (!survey) {
            survey = devices::survey_task(context.source(), node::load_topology(context.source()),
                                          context.request.task);
        }
        for (const Finding& finding : finish_task(context, prepared, *survey, Json()).findings.found) {
            if (counts_for_script(finding, of_job, prepared)) {
                findings.add(finding);
            }
        }
    }
    return findings;
}

}  // namespace

bool counts_for_script(const Finding& finding, const Prepared& of_job, const Prepared& of_command) {
    if (is_one_of(group_of(finding.id), "driver ascend")) {
        return finding.culprit == Culprit::job || !of_job.platform;
    }
    const bool only_installs = of_command.interpreter && of_command.interpreter->script.manages_packages;
    // What a script makes of the variables that choose devices is often known only when it runs.
    return !of_job.platform && !only_installs && group_of(finding.id) == "device" &&
           finding.id != devices::device_hidden &&
           (finding.is_grave() || finding.id == devices::device_not_requested);
}

void judge_job(Context& context, Prepared& prepared, Caller caller) {
    const Request& request = context.request;
    std::optional<BatchScript> script;
    if (request.task.step == slurm::Step::batch && !request.command.empty() &&
        program::has_shebang(request.command.front())) {
        script = {request.command, read_file(request.command.front(), longest_job_script).value_or("")};
    }
    // The tasks of a step share one verdict, and their scripts may go separate ways by rank.
    const bool is_shared = caller == Caller::plugin && request.task.step == slurm::Step::srun;
    const JobCommands job = is_shared ? JobCommands{} : examine_script(context, prepared, script);
    if (!job.is_script) {
        is_shared ? judge_step(context, prepared) : judge_program(context, prepared);
    }
    if (is_shared && !request.task.added_gres.empty()) {
        prepared.findings.add(submission::gres_was_added(request.task.added_gres));
    }
    if (job.commands.empty()) {
        prepared.findings.add(run_site_checks(context, prepared));
    }
    if (!job.is_script || context.policy(false).mode == Mode::off) {
        return;
    }
    std::optional<devices::TaskSurvey> survey;
    std::vector<Findings> of_each;
    for (const Examined& examined : job.commands) {
        of_each.push_back(judge_here(examined, prepared, survey));
        // A step will give its own warnings.
        if (examined.command.through_srun && caller == Caller::plugin) {
            std::erase_if(of_each.back().found, [](const Finding& finding) { return !finding.is_grave(); });
        }
    }
    prepared.is_cpu_script = turns_devices_off(job, prepared);
    // The program is no longer unknown, so what the profile owes to one that is does not matter.
    if (!job.commands.empty() && job.reading.is_complete()) {
        std::erase_if(prepared.findings.found,
                      [](const Finding& finding) { return group_of(finding.id) == "library"; });
    }
    for (NotChecked& gap : prepared.findings.not_checked) {
        // Its steps choose for themselves, but the lines that were not read may have none.
        gap.expected = gap.expected && (gap.what != "profile" || job.reading.is_complete());
    }
    if (!job.commands.empty() || !job.reading.is_complete()) {
        std::erase_if(prepared.findings.not_checked,
                      [](const NotChecked& gap) { return gap.what == "python"; });
    }
    prepared.findings.add(weigh_commands(job, std::move(of_each)));
}

}  // namespace torch_env::pipeline
