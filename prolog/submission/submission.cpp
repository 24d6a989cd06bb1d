#include "submission/submission.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "core/wire.hpp"
#include "job/cpu_step.hpp"
#include "job/named_environment.hpp"
#include "job/setup.hpp"
#include "job/site_rules.hpp"
#include "job/unknown_name.hpp"
#include "nested/in_image.hpp"
#include "nested/step_exports.hpp"
#include "node/vendor.hpp"
#include "report/text.hpp"
#include "slurm/candidates.hpp"
#include "submission/default_gres.hpp"
#include "submission/salloc_shell.hpp"
#include "submission/submitted.hpp"
#include "wire/exit_code.hpp"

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
    std::string token;  // see Request::submission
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
        memo.token = text("token");
    }
    return memo;
}

std::string memo_text(const Memo& memo) {
    return wire::encode({{"zero", memo.asked_for_zero},
                         {"cpu_bind", memo.explicit_cpu_bind},
                         {"hint", memo.has_hint},
                         {"task_prolog", memo.task_prolog},
                         {"gres", memo.added_gres},
                         {"token", memo.token},
                         {"modules", wire::from_patch(Environment().changes_to(memo.modules))}});
}

Memo make_memo(const Environment& environment, const protocol::Options& job, bool inside_allocation) {
    const auto is_turned_off = [&](const node::Vendor* vendor) {
        return vendor->has_slurm_plugin && turns_devices_off(environment, vendor->stack);
    };
    Memo memo = inside_allocation ? read_memo(environment) : Memo{};
    if (const slurm::Asked asked = slurm::accelerators_asked(job); asked != slurm::Asked::nothing) {
        memo.asked_for_zero = asked == slurm::Asked::zero;
    } else if (inside_allocation && std::ranges::any_of(node::all_vendors(), is_turned_off)) {
        memo.asked_for_zero = true;  // Slurm is about to replace what the script has set
    }
    if (memo.token.empty()) {
        std::random_device random;
        memo.token = fmt::format("{:08x}{:08x}", random(), random());
    }
    memo.task_prolog = slurm::option_of(job, "task-prolog");
    memo.added_gres.clear();
    memo.has_hint = memo.has_hint || job.contains("hint");
    memo.explicit_cpu_bind =
        memo.has_hint || !is_one_of(job.contains("cpu-bind") ? job.at("cpu-bind") : "quiet", "verbose quiet");
    memo.modules.apply(Environment().changes_to(profile::module_variables(environment)));
    return memo;
}

}  // namespace

Findings evaluate_profile(const Job& here, slurm::Options& job, bool inside_allocation) {
    if (here.site() && (!here.request.profile || here.request.is_auto())) {
        return {};
    }
    const auto profile = here.find_profile(here.request.profile.value_or(""));
    if (!profile) {
        return {{allow_for_nodes(profile.error(), here.request, !why_it_waits(job).empty())}};
    }
    return inside_allocation || here.request.by_default ? Findings{} : add_default_gres(here, *profile, job);
}

void vet_submission(Session& session, Request request, const protocol::Options& options,
                    bool inside_allocation, const std::function<void(const protocol::Answer&)>& send) {
    protocol::Answer answer;
    if (inside_allocation) {
        answer.changes =
            nested::exports_hidden_by_us(slurm::option_of(options, "export"), request.environment);
    }
    Memo memo = make_memo(request.environment, options, inside_allocation);
    request.submission = memo.token;
    const Request as_given = request;
    Submitted submitted = read_submission(request, options);
    const Job here(session, session.here, std::move(request));
    const bool is_srun = as_given.task.step == slurm::Step::srun;
    Findings findings = evaluate_profile(here, submitted.options, inside_allocation);

    if (const std::string gres = slurm::option_of(submitted.options, "gres");
        gres != slurm::option_of(options, "gres")) {
        answer.job["gres"] = gres;
        memo.added_gres = is_srun ? gres : "";  // srun leaves its one line to the node
    }
    answer.changes[std::string(memo_variable)] = memo_text(memo);
    answer.changes.merge(memo_of_name(as_given, here));

    Findings news;  // that the node could not tell, or only after the wait
    if (const Strings profiles = profiles_of_components(submitted); profiles.size() > 1) {
        news.add(several_profiles(profiles));
    } else if (!findings.has_grave() && !inside_allocation && here.policy().mode != Mode::off) {
        send(answer);
        news = evaluate_before_queue(here, submitted);
    }
    if (!inside_allocation) {
        answer.changes[profile::plans_variable] = session.plans.text();
    }
    findings.add(news);
    Verdict verdict = decide(findings, here.policy());
    if (!inside_allocation || verdict.has(Severity::error)) {
        log_verdict(here, "submission", findings, options);
    }
    // srun shows the node's report too, and nobody needs a warning twice.
    if (is_srun && !verdict.has(Severity::error)) {
        const bool is_in_image = nested::enters_image(
            program::identify(as_given.command, as_given.environment, as_given.directory));
        std::erase_if(news.found, [&](const Finding& finding) {
            const Declaration& check = check_of(finding);
            return !finding.is_grave() && finding.doubt.empty() && !check.is_before_python &&
                   (!is_in_image || check.is_of_container);
        });
        verdict = decide(news, here.policy());
    }
    answer.report = report::job_report(verdict, {.subject = inside_allocation ? "this step" : "this job",
                                                 .home = here.request.environment.get("HOME"),
                                                 .help_desk = session.help_desk()});
    answer.exit_code = verdict.exit_code();
    if (answer.exit_code == exit_code::may_run) {
        prepare_salloc_shell(session, as_given, options, answer);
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
    request.submission = memo.token;
}

}  // namespace torch_env::submission
