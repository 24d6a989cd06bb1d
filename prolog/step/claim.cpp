#include "step/claim.hpp"

#include <algorithm>
#include <thread>

#include "core/printable.hpp"
#include "step/marks.hpp"

namespace torch_env::step {
namespace {

using namespace std::chrono_literals;

// A step's mark is "torch-env:ID step=0 run=0 node=NAME exit=78". A requeued job counts its steps afresh.
std::string place_of(const Marks& marks, const std::string& step) {
    return fmt::format(" step={} run={} ", step.substr(step.find('.') + 1), marks.field("Restarts"));
}

std::string mark_of(const Marks& marks, const std::string& step) {
    const auto found = std::ranges::find_if(
        marks.all,
        [place = place_of(marks, step)](const std::string& mark) { return contains(mark, place); });
    return found == marks.all.end() ? "" : *found;
}

// The components of a heterogeneous job all use the first's.
Result<Marks> marks_of(const slurm::Controller& controller, const std::string& step) {
    Result<Marks> marks = Marks::read(controller, step.substr(0, step.find('.')));
    const std::string first = marks ? marks->field("HetJobId") : "";
    return first.empty() || first == marks->job.id ? marks : Marks::read(controller, first);
}

// Fischer's lock: write if it is free, outwait those who also saw it free, and read who wrote last.
Refusal claim_step(const Request& request, const std::string& step, const Verdict& verdict) {
    // When all nodes refuse, this leaves most of them one request to make.
    std::this_thread::sleep_for(request.task.node_rank == 0 ? 0ms : 300ms);
    const Deadline deadline = request.deadline.share(0.5).capped(10s);
    const slurm::Controller controller(request.environment, deadline);
    const auto before = deadline.left();
    const auto settle = [&] {
        std::this_thread::sleep_for(std::min(200ms + (before - deadline.left()), 1000ms));
    };

    Result<Marks> marks = marks_of(controller, step);
    Refusal refusal{Claim::failed, marks ? marks->field("ExcNodeList") : ""};
    // Another step of the job may write over ours.
    while (marks && mark_of(*marks, step).empty()) {
        if (!marks->add(fmt::format("{}{}{}node={} exit={}", mark_start, verdict.findings.front().finding.id,
                                    place_of(*marks, step), request.task.node, verdict.exit_code()))) {
            return refusal;
        }
        settle();
        marks = marks_of(controller, step);
    }
    const std::string winner = marks ? slurm::field_of(mark_of(*marks, step), "node") : "";
    if (!winner.empty()) {
        refusal.claim = winner == request.task.node ? Claim::won : Claim::lost;
    }
    if (refusal.claim == Claim::lost) {
        settle();  // under --kill-on-bad-exit, our exit would end the winner before it has spoken
    }
    return refusal;
}

}  // namespace

Refusal record_refusal(const Request& request, const std::string& step, const Verdict& verdict,
                       bool has_news) {
    const slurm::Task& task = request.task;
    const bool ends_others = task.step == slurm::Step::srun && !request.independent_tasks &&
                             (task.nodes > 1 || request.environment.has("SLURM_HET_SIZE"));
    if (ends_others && !step.empty()) {
        return request.deadline.left() >= 3s ? claim_step(request, step, verdict) : Refusal{Claim::failed};
    }
    Result<Marks> marks = has_news
                              ? Marks::read({request.environment, request.deadline.capped(2s)}, task.job_id)
                              : failure(Error{});
    if (!marks) {
        return {};
    }
    marks->add_id(verdict.findings.front().finding.id);
    return {.excluded = marks->field("ExcNodeList")};
}

protocol::Answer ending_of(const Request& request, const std::string& step) {
    Result<Marks> marks = marks_of({request.environment, request.deadline}, step);
    const std::string mark = marks ? mark_of(*marks, step) : "";
    if (mark.empty()) {
        return {true};
    }
    marks->withdraw(mark);
    const std::string id = id_in(mark);
    return {
        true, static_cast<int>(parse_integer(slurm::field_of(mark, "exit")).value_or(0)),
        printable(fmt::format("torch-env: step {} could not start on {} ({}), so its other tasks were ended",
                              step, slurm::field_of(mark, "node"), id)) +
            '\n'};
}

}  // namespace torch_env::step
