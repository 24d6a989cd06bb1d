#include "job/unsure.hpp"

#include "core/check.hpp"
#include "job/command_text.hpp"
#include "job/named_environment.hpp"
#include "program/activation.hpp"
#include "program/runner.hpp"

namespace torch_env {
namespace {

std::string why_unsure(const Job& job) {
    const Request& request = job.request;
    if (const Strings scripts = program::steering(unrun_scripts(job.environment)); !scripts.empty()) {
        return scripts.front() + " may change what Python loads, and runs only in the job";
    }
    if (job.program.runner) {
        return program::why_environment_may_change(*job.program.runner, job.program_environment(),
                                                   request.deadline.share(0.5));
    }
    const bool is_unread = job.program.kind == program::Kind::unknown &&
                           job.program.fault == program::Fault::none &&
                           (!job.reading || !job.reading->is_complete());
    const std::string runner =
        is_unread ? batch::runner_used_in(request.script ? request.script->text : command_text(request)) : "";
    return runner.empty()
               ? ""
               : fmt::format("the script uses `{}`, whose torch may bring its own libraries", runner);
}

}  // namespace

void withdraw_if_unsure(const Job& job, Findings& findings) {
    const auto rests_on_python = [&job](const Finding& finding) {
        const Needs needs = check_of(finding).needs;
        // Under `auto`, it is the torch that commits the job to an accelerator.
        const bool is_of_devices = job.request.is_auto() && job.own_interpreter() != nullptr &&
                                   needs > Needs::site_rule && needs < Needs::task;
        return finding.is_fault() && finding.culprit == Culprit::job &&
               ((needs >= Needs::command && needs <= Needs::torch_build) || needs == Needs::driver ||
                needs == Needs::toolkit || is_of_devices);
    };
    const bool is_asked = job.request.with_advice && job.program.kind == program::Kind::python;
    const std::string why =
        is_asked || std::ranges::any_of(findings.found, rests_on_python) ? why_unsure(job) : "";
    if (!why.empty()) {
        std::erase_if(findings.found, rests_on_python);
        findings.add({{}, {{"python", why}}});
    }
}

}  // namespace torch_env
