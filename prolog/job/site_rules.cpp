#include "job/site_rules.hpp"

#include <nlohmann/json.hpp>

#include "core/check.hpp"
#include "report/system_log.hpp"
#include "torch/build.hpp"

namespace torch_env {

const Check local_name({
    .id = "local.NAME",
    .needs = Needs::site_rule,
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
    if (const auto build =
            interpreter.torch ? torch::read_build(interpreter.torch->folder) : failure(Error{})) {
        job["torch"] = {{"version", build->version},
                        {"folder", build->folder},
                        {"platform", stack_name(build->platform.stack)},
                        {"release", build->platform.release}};
    }
}

Json describe_job(const Context& context, const Prepared& prepared) {
    const Request& request = context.request;
    Json job = {{"profile", prepared.profile ? Json(prepared.profile->name) : Json()},
                {"partition", request.task.partition},
                {"node", request.task.node},
                {"started", !request.task.job_id.empty()},
                {"command", request.command},
                {"directory", request.directory},
                {"modules", prepared.environment.list("LOADEDMODULES")},
                {"env", prepared.environment.variables()}};
    if (const program::Interpreter* python = prepared.own_interpreter(); python && !python->failure) {
        describe_python(*python, job);
    }
    return job;
}

}  // namespace

Findings run_site_checks(Context& context, const Prepared& prepared) {
    const Policy policy = context.policy(false);
    Findings findings;
    if (!prepared.usable || !context.site || policy.mode == Mode::off) {
        return findings;
    }
    for (const std::string& name : context.site->checks) {
        const std::string id = "local." + name;
        if (policy.skips_check(id)) {
            continue;
        }
        const Result<Json> answer = context.lua.call("torch_env.site.config", "check",
                                                     Json::array({name, describe_job(context, prepared)}));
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

void log_verdict(const Context& context, const std::string& stage, const std::string& profile,
                 const Findings& findings, const Policy& policy) {
    const slurm::Task& task = context.request.task;
    report::send_to_log(
        context.site.value_or(profile::Site{}).syslog,
        report::log_line({stage, task.job_id, task.node, task.partition, profile}, findings, policy));
}

}  // namespace torch_env
