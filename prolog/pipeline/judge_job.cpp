#include "pipeline/judge_job.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "pipeline/job_script.hpp"
#include "pipeline/site_rules.hpp"
#include "pipeline/task.hpp"
#include "program/shebang.hpp"

namespace torch_env::pipeline {
namespace {

constexpr std::size_t longest_job_script = std::size_t{4} << 20U;

// A step's shell is not judged, but a torch that it activates may excuse a gap in the profile.
void judge_step(Context& context, Prepared& prepared) {
    Prepared with_hint = prepared;
    judge_program(context, prepared);
    const bool has_gap = std::ranges::any_of(prepared.findings.found, [](const Finding& finding) {
        return is_grave(finding) && group_of(finding.id) == "library";
    });
    if (has_gap && examine_script(context, with_hint, std::nullopt).is_script) {
        prepared = std::move(with_hint);
    }
}

Findings judge_here(const Examined& examined, std::optional<TaskSurvey>& survey) {
    Context context(examined.request);
    Prepared prepared = examined.prepared;
    judge_program(context, prepared);
    Findings findings = prepared.findings;
    findings.add(run_site_checks(context, prepared));
    // The job's devices are judged once, for the script. Only its torch can tell whether the driver will do.
    if (prepared.platform && platform_of_torch(prepared)) {
        if (!survey) {
            survey =
                survey_task(context.source(), node::load_topology(context.source()), context.request.task);
        }
        for (const Finding& finding : finish_task(context, prepared, *survey, Json()).findings.found) {
            if (finding.culprit == Culprit::job &&
                (group_of(finding.id) == "driver" || group_of(finding.id) == "ascend")) {
                findings.add(finding);
            }
        }
    }
    // A step will give its own warnings.
    if (examined.command.through_srun && context.request.task.in_job()) {
        std::erase_if(findings.found, [](const Finding& finding) { return !is_grave(finding); });
    }
    return findings;
}

}  // namespace

void judge_job(Context& context, Prepared& prepared) {
    const Request& request = context.request;
    std::optional<BatchScript> script;
    if (request.task.step == slurm::Step::batch && !request.command.empty() &&
        program::has_shebang(request.command.front())) {
        script = {request.command, read_file(request.command.front(), longest_job_script).value_or("")};
    }
    // The tasks of a step share one verdict, and their scripts may go separate ways by rank.
    const JobCommands job =
        request.task.step == slurm::Step::srun ? JobCommands{} : examine_script(context, prepared, script);
    if (!job.is_script) {
        request.task.step == slurm::Step::srun ? judge_step(context, prepared)
                                               : judge_program(context, prepared);
    }
    if (job.commands.empty()) {
        prepared.findings.add(run_site_checks(context, prepared));
    }
    if (!job.is_script || context.policy(false).mode == Mode::off) {
        return;
    }
    std::optional<TaskSurvey> survey;
    std::vector<Findings> of_each;
    for (const Examined& examined : job.commands) {
        of_each.push_back(judge_here(examined, survey));
    }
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
