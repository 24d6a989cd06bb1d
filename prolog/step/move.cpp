#include "step/move.hpp"

#include <csignal>
#include <set>

#include "core/printable.hpp"
#include "slurm/candidates.hpp"
#include "slurm/host_list.hpp"
#include "slurm/job_record.hpp"

namespace torch_env::step {
namespace {

constexpr std::size_t most_moves = 2;
constexpr std::string_view move_note = "torch-env: moved off ";

// Each as "NODE (ID)".
Strings moves_in(const std::string& comment) {
    Strings moves;
    for (const std::string& part : split(comment, ';')) {
        if (trim(part).starts_with(move_note)) {
            moves.emplace_back(trim(part).substr(move_note.size()));
        }
    }
    return moves;
}

std::string value_in(const slurm::JobRecord& record, const std::string& key) {
    return slurm::option_of(record.fields, key);
}

// A job with nowhere to go would wait for ever.
bool has_other_nodes(const slurm::Controller& controller, const slurm::JobRecord& record,
                     const std::string& excluded) {
    slurm::Options options{{"partition", value_in(record, "Partition")},
                           {"constraint", value_in(record, "Features")},
                           {"gres", value_in(record, "TresPerNode")},
                           {"exclude", excluded}};
    if (contains(value_in(record, "TresPerJob") + value_in(record, "TresPerTask"), "gpu")) {
        options["gpus"] = "1";
    }
    std::set<std::string> nodes;
    for (const slurm::NodeGroup& group :
         slurm::candidates(controller.node_groups().value_or(std::vector<slurm::NodeGroup>{}), options)) {
        nodes.insert(group.nodes.begin(), group.nodes.end());
    }
    return std::ssize(nodes) >= parse_integer(value_in(record, "NumNodes")).value_or(1);
}

std::string line_of(const std::string& text) {
    return fmt::format("torch-env: {}\n", printable(text));
}

// Slurm excludes a node only for a job that is waiting, and sends this one SIGTERM as it makes it so. That
// may end either command, so their failure says little. The job cannot start while we are here.
bool requeue_without(const slurm::Controller& controller, const std::string& job,
                     const std::string& excluded) {
    std::signal(SIGTERM, SIG_IGN);
    [[maybe_unused]] const auto requeued = controller.ask({"scontrol", "requeue", job});
    const Strings exclude{"scontrol", "update", "JobId=" + job, "ExcNodeList=" + excluded};
    return controller.ask(exclude) || controller.ask(exclude);
}

}  // namespace

std::string reason_to_move(const Verdict& verdict) {
    const bool is_the_nodes = std::ranges::all_of(verdict.findings, [](const Judged& judged) {
        return judged.severity != Severity::error || judged.finding.culprit == Culprit::node;
    });
    return is_the_nodes && verdict.has(Severity::error) ? verdict.findings.front().finding.id : "";
}

std::string move_job(const Request& request, const std::string& reason) {
    const slurm::Controller controller(request.environment, request.deadline);
    const std::string& node = request.task.node;
    const auto not_moved = [](const std::string& why) { return line_of("the job was not moved: " + why); };

    const auto record = slurm::recent_job(controller, request.task.job_id);
    if (!record) {
        return not_moved(record.error().message);
    }
    if (value_in(*record, "Requeue") != "1" || !value_in(*record, "HetJobId").empty() ||
        slurm::host_list_has(value_in(*record, "ReqNodeList"), node)) {
        return "";
    }
    if (moves_in(record->comment).size() >= most_moves) {
        return not_moved("it has been moved twice already");
    }
    const std::string earlier = value_in(*record, "ExcNodeList");
    const std::string excluded = earlier.empty() ? node : earlier + ',' + node;
    if (!has_other_nodes(controller, *record, excluded)) {
        return not_moved("no other node is open to it");
    }
    // First, so that the moves are counted whatever follows, and a site that forbids updates is heard.
    const std::string& job = record->name;
    const bool keeps_comment = !record->comment.empty() && record->comment != "torch-env:" + reason;
    const std::string noted = fmt::format("Comment={}{}{} ({})", keeps_comment ? record->comment + "; " : "",
                                          move_note, node, reason);
    if (const auto updated = controller.ask({"scontrol", "update", "JobId=" + job, noted}); !updated) {
        return not_moved(updated.error().message);
    }
    return line_of(
        requeue_without(controller, job, excluded)
            ? fmt::format("the fault is {}'s, so job {} is back in the queue with that node excluded", node,
                          job)
            : fmt::format("job {} could not be requeued with {} excluded", job, node));
}

std::string earlier_moves(const Request& request) {
    if (request.task.step != slurm::Step::batch || !request.environment.has("SLURM_RESTART_COUNT")) {
        return "";
    }
    const slurm::Controller controller(request.environment, request.deadline.capped(std::chrono::seconds(2)));
    const Strings moves =
        moves_in(slurm::recent_job(controller, request.task.job_id).value_or(slurm::JobRecord{}).comment);
    return moves.empty() ? "" : line_of("this job was moved off " + join(moves, " and "));
}

}  // namespace torch_env::step
