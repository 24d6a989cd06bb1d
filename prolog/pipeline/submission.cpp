#include "pipeline/submission.hpp"

#include <nlohmann/json.hpp>

#include "checks/setup.hpp"
#include "core/wire.hpp"
#include "report/text.hpp"
#include "slurm/request.hpp"

namespace torch_env::pipeline {
namespace {

// Only names that start with SLURM survive --export=NONE.
constexpr std::string_view memo_variable = "SLURM_TORCH_ENV_SUBMISSION";

struct Memo {
    bool asked_for_zero = false;
    bool explicit_cpu_bind = false;
    Environment modules;
};

// The job can write anything there, so a damaged memo is an empty one.
Memo read_memo(const Environment& environment) {
    const Json stored = wire::decode(environment.get(memo_variable)).value_or(Json());
    Memo memo;
    if (stored.is_object()) {
        memo.asked_for_zero = stored.value("zero", Json()) == true;
        memo.explicit_cpu_bind = stored.value("cpu_bind", Json()) == true;
        memo.modules.apply(wire::to_patch(stored.value("modules", Json())));
    }
    return memo;
}

std::string memo_text(const Memo& memo) {
    return wire::encode({{"zero", memo.asked_for_zero},
                         {"cpu_bind", memo.explicit_cpu_bind},
                         {"modules", wire::from_patch(Environment().changes_to(memo.modules))}});
}

Memo make_memo(const Environment& environment, const protocol::Options& job, bool inside_allocation) {
    Memo memo = inside_allocation ? read_memo(environment) : Memo{};
    if (const slurm::Asked asked = slurm::accelerators_asked(job); asked != slurm::Asked::nothing) {
        memo.asked_for_zero = asked == slurm::Asked::zero;
    }
    memo.explicit_cpu_bind =
        job.contains("cpu-bind") && job.at("cpu-bind") != "verbose" && job.at("cpu-bind") != "quiet";
    memo.modules.apply(Environment().changes_to(profile::module_variables(environment)));
    return memo;
}

}  // namespace

protocol::Answer vet_submission(Context& context, const protocol::Options& job, bool inside_allocation) {
    const Request& request = context.request;
    protocol::Answer answer{.complete = true};
    answer.changes[std::string(memo_variable)] =
        memo_text(make_memo(request.environment, job, inside_allocation));

    const std::string name = request.profile.value_or("");
    Findings findings;
    if (to_lower(trim(name)) == "auto") {
        if (!context.site) {
            findings.add(checks::site_mistake(context.site.error().message));
        }
    } else if (const auto profile = context.find_profile(name)) {
        if (!inside_allocation && !profile->default_gres.empty() &&
            slurm::accelerators_asked(job) == slurm::Asked::nothing) {
            answer.job["gres"] =
                slurm::with_default_gres(job.contains("gres") ? job.at("gres") : "", profile->default_gres);
        }
    } else {
        findings.add(profile.error());
    }

    const Verdict verdict = judge(findings, context.policy(false));
    answer.exit_code = verdict.exit_code();
    // srun shows the node's report too, and nobody needs a warning twice.
    if (verdict.has(Severity::error) || request.task.step == slurm::Step::batch) {
        answer.report = report::job_report(verdict, {inside_allocation ? "this step" : "this job"});
    }
    return answer;
}

void recall_submission(Request& request) {
    const Memo memo = read_memo(request.environment);
    request.task.asked_for_zero = memo.asked_for_zero;
    request.task.explicit_cpu_bind = memo.explicit_cpu_bind;
    request.submitter = memo.modules;
}

}  // namespace torch_env::pipeline
