#include "pipeline/task.hpp"

#include <nlohmann/json.hpp>

#include "devices/distributed.hpp"
#include "devices/npus.hpp"
#include "install/build.hpp"
#include "install/wheelhouse.hpp"
#include "pipeline/cpu_step.hpp"
#include "pipeline/judge_job.hpp"

namespace torch_env::pipeline {

bool needs_hardware(const Context& context, const Prepared& prepared) {
    return prepared.usable && context.request.profile.has_value() &&
           !install::only_installs(context, prepared);
}

TaskOutcome finish_task(Context& context, const Prepared& prepared, const devices::TaskSurvey& survey,
                        const Json& postings) {
    const Request& asked = context.request;
    devices::DeviceRequest request;
    request.environment = prepared.environment;
    request.platform = prepared.platform;
    request.program = prepared.program;
    request.has_toolkit = prepared.has_toolkit;
    request.earlier = prepared.findings;
    request.command = asked.command;
    request.interpreter = prepared.own_interpreter();
    if (request.interpreter != nullptr && request.interpreter->torch) {
        if (const auto build = torch::read_build(request.interpreter->torch->folder)) {
            request.torch = *build;
        }
    }
    request.distributed = asked.distributed;
    request.bind = asked.bind;
    request.check = context.policy(false).mode != Mode::off && !is_meant_for_cpu(asked, prepared);
    request.skips = asked.skips;
    request.deadline = asked.deadline.capped(request.deadline.left());
    const devices::DeviceOutcome devices =
        devices::settle_task(survey, postings, request, context.system, context.lua);

    TaskOutcome outcome{prepared.environment, devices.findings, devices.cpus};
    for (Finding& finding : outcome.findings.found) {
        if (prepared.leaves_torch_alone && finding.is_grave() && finding.culprit == Culprit::job &&
            is_one_of(group_of(finding.id), "driver ascend")) {
            finding.cast_doubt("the job's code does not import torch");
        }
    }
    install::point_to_wheelhouse(context, prepared, outcome.findings);
    outcome.environment.apply(devices.changes);
    outcome.findings.add(
        devices::set_up_distributed(context, prepared.program, devices, outcome.environment));
    if (outcome.environment != prepared.environment) {
        profile::Record record = profile::Record::read(prepared.environment);
        record.add_edits(prepared.environment, outcome.environment);
        record.write(outcome.environment);
    }
    return outcome;
}

Outcome run_alone(Context& context) {
    Outcome outcome{load_modules(context)};
    judge_job(context, outcome.prepared, Caller::person);
    outcome.task.environment = outcome.prepared.environment;
    if (needs_hardware(context, outcome.prepared)) {
        const node::Source source = context.source();
        devices::TaskSurvey survey =
            devices::survey_task(source, node::load_topology(source), context.request.task);
        devices::learn_npus(survey, outcome.prepared.platform);
        outcome.task = finish_task(context, outcome.prepared, survey, Json());
    }
    Findings findings = outcome.prepared.findings;
    findings.add(outcome.task.findings);
    outcome.verdict = judge(findings, context.policy(outcome.prepared.program.interactive));
    outcome.help_desk = context.site ? context.site->help_desk : "";
    return outcome;
}

}  // namespace torch_env::pipeline
