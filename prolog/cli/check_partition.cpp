#include "cli/check_partition.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "core/files.hpp"
#include "report/json.hpp"
#include "slurm/candidates.hpp"
#include "slurm/client_line.hpp"
#include "submission/submission.hpp"
#include "submission/submitted.hpp"

namespace torch_env::cli {

submission::Submitted read_job(const Arguments& arguments, Request& request) {
    const auto script = submission::read_as_batch_script(request);
    const slurm::Options options = script ? slurm::script_options(script->text) : slurm::Options{};
    const std::string profile = slurm::option_of(options, "torch-env");
    if (!arguments.has("env") && !profile.empty() && to_lower(profile) != "none") {
        request.profile = profile;
        // The script is meant for other hardware than this host's.
        if (!arguments.has("partition") && !request.task.job_has_gpus && request.source.is_this_machine()) {
            request.skips.insert(request.skips.end(), {"device", "driver"});
        }
    }
    request.mode = request.mode ? request.mode : parse_mode(slurm::option_of(options, "torch-check"));
    if (!arguments.has("partition") && options.contains("partition")) {
        request.task.partition = split(options.at("partition"), ',', Empty::keep).front();
    }
    std::ranges::copy(split(to_lower(slurm::option_of(options, "torch-skip")), ','),
                      std::back_inserter(request.skips));
    submission::Submitted job = submission::read_submission(request, options);
    job.script = script;
    return job;
}

int check_partition(Request request, submission::Submitted job, bool as_json) {
    // With no #SBATCH lines there is no request to find fault with.
    if (job.options.empty()) {
        job.options["exclusive"] = "";
    }
    job.options["partition"] = request.task.partition;
    request.task = {.step = job.script ? slurm::Step::batch : slurm::Step::srun,
                    .partition = split(request.task.partition, ',', Empty::keep).front()};
    Context context(std::move(request));
    Findings findings = submission::judge_profile(context, job.options);
    if (std::ranges::none_of(findings.found, &Finding::is_grave)) {
        findings.add(submission::judge_before_queue(context, job));
    }
    if (const auto gap = std::ranges::find(findings.not_checked, "partition", &NotChecked::what);
        gap != findings.not_checked.end()) {
        return usage_error(gap->reason);
    }
    const Verdict verdict = judge(findings, context.policy(false));
    report::Setting setting = command_setting(context.request);
    setting.node = "the partition " + job.options.at("partition");
    setting.help_desk = context.site ? context.site->help_desk : "";
    if (as_json) {
        Json document = report::verdict_json(verdict);
        document["profile"] =
            context.request.profile ? Json(to_lower(trim(*context.request.profile))) : Json();
        document["modules"] = Json::array();  // each kind of node may get others
        print_output(report::json_text(document));
    } else {
        print_report(report::full_report(verdict, setting));
    }
    return verdict.exit_code();
}

}  // namespace torch_env::cli
