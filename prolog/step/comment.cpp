#include "step/comment.hpp"

#include "slurm/job_record.hpp"

namespace torch_env::step {

void leave_comment(const Request& request, const Verdict& verdict) {
    if (!verdict.has(Severity::error) || request.task.job_id.empty()) {
        return;
    }
    const slurm::Controller controller(request.task.client_environment,
                                       request.deadline.capped(std::chrono::seconds(2)));
    // By its name: an array's last task has the array's own number, which would mean all of them.
    if (const auto job = slurm::recent_job(controller, request.task.job_id); job && job->comment.empty()) {
        [[maybe_unused]] const auto said =
            controller.ask({"scontrol", "update", "JobId=" + job->name,
                            "Comment=torch-env:" + verdict.findings.front().finding.id});
    }
}

}  // namespace torch_env::step
