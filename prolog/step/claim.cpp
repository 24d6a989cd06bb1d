#include "step/claim.hpp"

#include <algorithm>
#include <thread>

#include "core/printable.hpp"
#include "slurm/candidates.hpp"
#include "slurm/job_record.hpp"

namespace torch_env::step {
namespace {

using namespace std::chrono_literals;

// Slurm takes a comment of 1,024 bytes.
constexpr long most_marks = 8;
constexpr std::string_view mark_start = "torch-env:";

bool is_mark(const std::string& part) {
    return trim(part).starts_with(mark_start) && contains(part, " step=");
}

// A job's comment, in which a mark is "torch-env:ID step=0 run=0 node=NAME exit=78", after a semicolon.
struct Marks {
    std::string job;
    Strings parts;
    std::string place;  // "step=0 run=0": a requeued job counts its steps afresh

    std::string of_step() const {
        const auto found = std::ranges::find_if(
            parts, [this](const std::string& part) { return is_mark(part) && contains(part, place + ' '); });
        return found == parts.end() ? "" : std::string(trim(*found));
    }

    std::string with(const std::string& mark) const {
        Strings kept = parts;
        if (std::ranges::count_if(kept, is_mark) >= most_marks) {
            kept.erase(std::ranges::find_if(kept, is_mark));
        }
        return kept.empty() ? mark : join(kept, ";") + "; " + mark;
    }
};

std::optional<Marks> read_marks(const slurm::Controller& controller, const std::string& step) {
    const std::size_t dot = step.find('.');
    Result<slurm::JobRecord> job = slurm::recent_job(controller, step.substr(0, dot));
    // The components of a heterogeneous job all use the first's.
    if (const std::string first = job ? slurm::option_of(job->fields, "HetJobId") : "";
        !first.empty() && first != job->id) {
        job = slurm::recent_job(controller, first);
    }
    if (!job) {
        return std::nullopt;
    }
    return Marks{
        job->name, job->comment.empty() ? Strings{} : split(job->comment, ';', Empty::keep),
        fmt::format("step={} run={}", step.substr(dot + 1), slurm::option_of(job->fields, "Restarts"))};
}

}  // namespace

// Fischer's lock: write if it is free, outwait those who also saw it free, and read who wrote last.
Claim claim_refusal(const Request& request, const std::string& step, const Verdict& verdict) {
    if (step.empty() || request.deadline.left() < 3s) {
        return Claim::unknown;
    }
    // When all nodes refuse, this leaves most of them one request to make.
    std::this_thread::sleep_for(request.task.node_rank == 0 ? 0ms : 300ms);
    const Deadline deadline = request.deadline.capped(request.deadline.left() / 2).capped(10s);
    const slurm::Controller controller(request.environment, deadline);
    const auto before = deadline.left();
    const auto settle = [&] {
        std::this_thread::sleep_for(std::min(200ms + (before - deadline.left()), 1000ms));
    };

    std::optional<Marks> marks = read_marks(controller, step);
    if (marks && marks->of_step().empty()) {
        const std::string own =
            fmt::format("{}{} {} node={} exit={}", mark_start, verdict.findings.front().finding.id,
                        marks->place, request.task.node, verdict.exit_code());
        if (!controller.ask({"scontrol", "update", "JobId=" + marks->job, "Comment=" + marks->with(own)})) {
            return Claim::unknown;
        }
        settle();
        marks = read_marks(controller, step);
    }
    const std::string winner = marks ? slurm::field_of(marks->of_step(), "node") : "";
    if (winner.empty() || winner == request.task.node) {
        return winner.empty() ? Claim::unknown : Claim::won;
    }
    // Under --kill-on-bad-exit, our exit would end the winner before it has spoken.
    settle();
    return Claim::lost;
}

protocol::Answer ending_of(const Request& request, const std::string& step) {
    const std::string mark = read_marks(slurm::Controller(request.environment, request.deadline), step)
                                 .value_or(Marks{})
                                 .of_step();
    if (mark.empty()) {
        return {true};
    }
    const std::string id = mark.substr(mark_start.size(), mark.find(' ') - mark_start.size());
    return {
        true, static_cast<int>(parse_integer(slurm::field_of(mark, "exit")).value_or(0)),
        printable(fmt::format("torch-env: step {} could not start on {} ({}), so its other tasks were ended",
                              step, slurm::field_of(mark, "node"), id)) +
            '\n'};
}

}  // namespace torch_env::step
