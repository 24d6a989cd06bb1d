#include "pipeline/flow.hpp"

#include <nlohmann/json.hpp>

#include "devices/preflight.hpp"

namespace torch_env::pipeline {

Job prepare(Session& session, Machine& machine, Request request) {
    Job job = load_modules(session, machine, std::move(request));
    finish_preparing(job);
    return job;
}

Outcome run_alone(Session& session, Request request) {
    Job job = prepare(session, session.here, std::move(request));
    Findings findings = evaluate(job);
    Board nobody;
    Placed task = place(job, findings, nobody);
    findings.add(task.findings);
    if (devices::wants_preflight(job) && !decide(findings, job.policy()).has(Severity::error)) {
        findings.add(devices::run_preflight(job, devices::preflight_python(job),
                                            {task.environment, task.devices, task.own_device}));
    }
    Verdict verdict = decide(findings, job.policy());
    return {std::move(job), std::move(task), std::move(findings), std::move(verdict)};
}

}  // namespace torch_env::pipeline
