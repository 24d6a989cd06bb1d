#include "job/site_rules.hpp"

#include <nlohmann/json.hpp>

#include "core/check.hpp"
#include "report/system_log.hpp"
#include "torch/installation.hpp"

namespace torch_env {

const Check local_name({
    .id = "local.NAME",
    .needs = Needs::site_rule,
    .stands_for_rules = true,
    .text = R"(
A rule that this cluster's administrators wrote, under the name NAME in the `checks` of `site.lua`. Its
message says what it objects to, and they can tell you why.

`--torch-skip=local.NAME` leaves one out, and `--torch-skip=local` all of them.)",
});

namespace {

void describe_python(const program::Interpreter& interpreter, Json& job) {
    Json packages = Json::object();
    for (const program::Distribution& distribution : interpreter.distributions) {
        packages.emplace(distribution.name, distribution.version);
    }
    job["python"] = {{"executable", interpreter.executable},
                     {"version", interpreter.version.str()},
                     {"prefix", interpreter.prefix},
                     {"packages", packages}};
    if (const auto build = torch::build_of(&interpreter)) {
        job["torch"] = {{"version", build->version},
                        {"folder", build->folder},
                        {"platform", stack_name(build->platform.stack)},
                        {"release", build->platform.release}};
    }
}

Json describe_job(const Job& job) {
    const Request& request = job.request;
    Json described = {{"profile", job.profile ? Json(job.profile->name) : Json()},
                      {"partition", request.task.partition},
                      {"node", request.task.node},
                      {"started", !request.task.job_id.empty()},
                      {"command", request.command},
                      {"directory", request.directory},
                      {"modules", job.environment.list("LOADEDMODULES")},
                      {"env", job.environment.variables()}};
    if (const program::Interpreter* python = job.working_interpreter()) {
        describe_python(*python, described);
    }
    return described;
}

}  // namespace

Findings run_site_checks(const Job& job) {
    const Policy policy = job.policy();
    Findings findings;

    for (const std::string& name : job.site()->checks) {
        const std::string id = "local." + name;
        if (policy.skips_check(id)) {
            continue;
        }
        const Result<Json> answer =
            job.lua().call("torch_env.site.config", "check", Json::array({name, describe_job(job)}));
        if (!answer) {
            findings.not_checked.push_back({id, answer.error().message, false});
        } else if (answer->is_object()) {
            Finding finding{id, answer->value("refuse", false) ? Basis::policy : Basis::suspicion,
                            answer->at("summary")};
            if (answer->contains("fix")) {
                finding.fixes.push_back({answer->at("fix").get<std::string>()});
            }
            findings.add(std::move(finding));
        }
    }
    return findings;
}

void log_verdict(const Job& job, const std::string& stage, const Findings& findings,
                 const slurm::Options& asked) {
    const Request& request = job.request;
    const slurm::Task& task = request.task;
    // At submission they would be an outer job's.
    const auto variable = [&request](const char* name) {
        return request.starts_task ? request.environment.get(name) : "";
    };
    const std::string array_task = variable("SLURM_ARRAY_TASK_ID");
    const report::LogEntry entry{
        .stage = stage,
        .job = task.job_id,
        .node = task.node,
        .partition = task.partition,
        .profile = job.profile ? job.profile->name : request.profile.value_or(""),
        .array = array_task.empty() ? "" : variable("SLURM_ARRAY_JOB_ID") + '_' + array_task,
        .step = task.step == slurm::Step::srun ? variable("SLURM_STEP_ID") : "",
        .submission = request.submission,
        .modules = job.loaded,
        .test_only = asked.contains("test-only"),
        .by_default = request.by_default};
    report::send_to_log(job.site().value_or(profile::Site{}).syslog,
                        report::log_line(entry, findings, job.policy()));
}

}  // namespace torch_env
