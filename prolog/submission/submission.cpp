#include "submission/submission.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/exit_code.hpp"
#include "core/wire.hpp"
#include "job/setup.hpp"
#include "job/site_rules.hpp"
#include "pipeline/cpu_step.hpp"
#include "report/text.hpp"
#include "slurm/candidates.hpp"
#include "submission/default_gres.hpp"
#include "submission/salloc_shell.hpp"
#include "submission/submitted.hpp"

namespace torch_env::submission {
namespace {

// Only names that start with SLURM survive --export=NONE.
constexpr std::string_view memo_variable = "SLURM_TORCH_ENV_SUBMISSION";

struct Memo {
    bool asked_for_zero = false;
    bool explicit_cpu_bind = false;
    bool has_hint = false;  // which, unlike --cpu-bind, holds for the job's steps too
    Environment modules;
    std::string task_prolog;
    std::string added_gres;
};

// The job can write anything there, so a damaged memo is an empty one.
Memo read_memo(const Environment& environment) {
    const Json stored = wire::decode(environment.get(memo_variable)).value_or(Json());
    Memo memo;
    if (stored.is_object()) {
        memo.asked_for_zero = stored.value("zero", Json()) == true;
        memo.explicit_cpu_bind = stored.value("cpu_bind", Json()) == true;
        memo.has_hint = stored.value("hint", Json()) == true;
        memo.modules.apply(wire::to_patch(stored.value("modules", Json())));
        const auto text = [&stored](const char* key) {
            const Json value = stored.value(key, Json());
            return value.is_string() ? value.get<std::string>() : "";
        };
        memo.task_prolog = text("task_prolog");
        memo.added_gres = text("gres");
    }
    return memo;
}

std::string memo_text(const Memo& memo) {
    return wire::encode({{"zero", memo.asked_for_zero},
                         {"cpu_bind", memo.explicit_cpu_bind},
                         {"hint", memo.has_hint},
                         {"task_prolog", memo.task_prolog},
                         {"gres", memo.added_gres},
                         {"modules", wire::from_patch(Environment().changes_to(memo.modules))}});
}

Memo make_memo(const Environment& environment, const protocol::Options& job, bool inside_allocation) {
    Memo memo = inside_allocation ? read_memo(environment) : Memo{};
    if (const slurm::Asked asked = slurm::accelerators_asked(job); asked != slurm::Asked::nothing) {
        memo.asked_for_zero = asked == slurm::Asked::zero;
    } else if (inside_allocation && (pipeline::turns_devices_off(environment, Stack::cuda) ||
                                     pipeline::turns_devices_off(environment, Stack::rocm))) {
        memo.asked_for_zero = true;  // Slurm is about to replace what the script has set
    }
    memo.task_prolog = slurm::option_of(job, "task-prolog");
    memo.added_gres.clear();
    memo.has_hint = memo.has_hint || job.contains("hint");
    memo.explicit_cpu_bind =
        memo.has_hint || !is_one_of(job.contains("cpu-bind") ? job.at("cpu-bind") : "quiet", "verbose quiet");
    memo.modules.apply(Environment().changes_to(profile::module_variables(environment)));
    return memo;
}

// Whether the node would refuse the job, or might: that is worth knowing before the wait.
bool is_news_before_queue(const Finding& finding) {
    const auto has = [&finding](const char* key) {
        return std::ranges::count(finding.evidence, key, &Evidence::key) > 0;
    };
    return finding.id == profile_heterogeneous ||
           (has("on_nodes") && (finding.is_grave() || has("not_certain")));
}

}  // namespace

Findings judge_profile(Context& context, slurm::Options& job, bool inside_allocation) {
    const std::string name = context.request.profile.value_or("auto");
    if (!context.site) {
        return {{site_mistake(context.site.error().message)}};
    }
    if (to_lower(trim(name)) == "auto") {
        return {};
    }
    const auto profile = context.find_profile(name);
    if (!profile) {
        return {{profile.error()}};
    }
    return inside_allocation ? Findings{} : add_default_gres(context, *profile, job);
}

void vet_submission(Request request, const protocol::Options& options, bool inside_allocation,
                    const std::function<void(const protocol::Answer&)>& send) {
    protocol::Answer answer;
    answer.changes[std::string(memo_variable)] =
        memo_text(make_memo(request.environment, options, inside_allocation));
    const Request as_given = request;
    Submitted job = read_submission(request, options);
    Context context(std::move(request));
    const Policy policy = context.policy(false);
    Findings findings = judge_profile(context, job.options, inside_allocation);
    if (const Strings profiles = profiles_of_components(job); profiles.size() > 1) {
        findings.add(several_profiles(profiles));
    }
    if (slurm::option_of(job.options, "gres") != slurm::option_of(options, "gres")) {
        answer.job["gres"] = job.options.at("gres");
        // srun leaves its one line to the node.
        Memo memo = make_memo(context.request.environment, options, inside_allocation);
        memo.added_gres = context.request.task.step == slurm::Step::srun ? job.options.at("gres") : "";
        answer.changes[std::string(memo_variable)] = memo_text(memo);
    }
    const bool is_srun = context.request.task.step == slurm::Step::srun;
    if (std::ranges::none_of(findings.found, &Finding::is_grave) && !inside_allocation &&
        policy.mode != Mode::off) {
        send(answer);
        findings.add(judge_before_queue(context, job));
    }

    Verdict verdict = judge(findings, policy);
    if (!inside_allocation || verdict.has(Severity::error)) {
        log_verdict(context, "submission", context.request.profile.value_or(""), findings, policy);
    }
    // srun shows the node's report too, and nobody needs a warning twice.
    if (is_srun && !verdict.has(Severity::error)) {
        std::erase_if(verdict.findings,
                      [](const Judged& judged) { return !is_news_before_queue(judged.finding); });
    }
    report::Setting setting{inside_allocation ? "this step" : "this job", "",
                            context.request.environment.get("HOME")};
    setting.help_desk = context.site ? context.site->help_desk : "";
    answer.report = report::job_report(verdict, setting);
    answer.exit_code = verdict.exit_code();
    if (answer.exit_code == exit_code::may_run) {
        prepare_salloc_shell(as_given, options, answer);
    }
    answer.complete = true;
    send(answer);
}

void recall_submission(Request& request) {
    const Memo memo = read_memo(request.environment);
    request.task.asked_for_zero = memo.asked_for_zero;
    request.task.explicit_cpu_bind = memo.explicit_cpu_bind;
    request.task.prolog = memo.task_prolog;
    request.task.added_gres = memo.added_gres;
    request.submitter = memo.modules;
}

}  // namespace torch_env::submission
