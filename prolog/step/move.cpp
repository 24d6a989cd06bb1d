#include "step/move.hpp"

#include <cmath>
#include <csignal>
#include <set>

#include "core/printable.hpp"
#include "slurm/candidates.hpp"
#include "slurm/host_list.hpp"
#include "step/marks.hpp"

namespace torch_env::step {
namespace {

constexpr std::size_t most_moves = 2;

// Each as "NODE (ID)".
Strings moves_in(const Marks& marks) {
    Strings moves;
    for (const std::string& mark : marks.all) {
        if (mark.starts_with(move_note)) {
            moves.push_back(mark.substr(move_note.size()));
        }
    }
    return moves;
}

// "4G", as scontrol shows a job's memory.
double megabytes_of(const std::string& size) {
    const std::size_t power = size.empty() ? 0 : std::string_view("MGTP").find(size.back());
    return std::ldexp(std::strtod(size.c_str(), nullptr),
                      power == std::string::npos ? 0 : 10 * static_cast<int>(power));
}

// Of "gres:gpu:2" or "gres/gpu=2"; 0 if there is none.
long last_number(const std::string& tres) {
    return parse_integer(tres.substr(tres.find_last_of(":=") + 1)).value_or(0);
}

// Those that are large enough for the job, and in its reservation. The CPUs that it asked for by the task or
// by the GPU show only in those that it was given.
std::set<std::string> fitting_nodes(const slurm::Controller& controller, const Marks& job) {
    const auto number = [&job](const char* field) { return parse_integer(job.field(field)).value_or(1); };
    const long count = std::max(number("NumNodes"), 1L);
    // Slurm 26.05 has a field for this, and there OverSubscribe=NO no longer says so.
    const std::string exclusive = job.field("Exclusive");
    const bool has_whole_nodes = exclusive.empty() ? job.field("OverSubscribe") == "NO" : exclusive == "NODE";
    const long cpus = std::max(number("MinCPUsNode"), has_whole_nodes ? 1 : number("NumCPUs") / count);
    const long gpus = std::max(last_number(job.field("TresPerNode")), 1L);
    const double memory = std::max({megabytes_of(job.field("MinMemoryNode")),
                                    megabytes_of(job.field("MinMemoryCPU")) * static_cast<double>(cpus),
                                    static_cast<double>(last_number(job.field("MemPerTres")) * gpus)});
    Strings sinfo{"sinfo", "--all", "--exact", "--noheader", "--format=%c %m %d %N"};
    if (const std::string name = job.field("Reservation"); !name.empty()) {
        const auto reservation = controller.ask({"scontrol", "--oneliner", "show", "reservation", name});
        sinfo.push_back("--nodes=" + slurm::field_of(reservation.value_or(""), "Nodes"));
    }
    std::set<std::string> nodes;
    for (const std::string& line : split(controller.ask(sinfo).value_or(""), '\n')) {
        const Strings columns = split(line, ' ');
        if (columns.size() == 4 && parse_integer(columns[0]) >= cpus && megabytes_of(columns[1]) >= memory &&
            megabytes_of(columns[2]) >= megabytes_of(job.field("MinTmpDiskNode"))) {
            std::ranges::copy(slurm::expand_hosts(columns[3]), std::inserter(nodes, nodes.end()));
        }
    }
    return nodes;
}

// A job with nowhere to go would wait for ever.
bool has_other_nodes(const slurm::Controller& controller, const Marks& job, const std::string& excluded) {
    slurm::Options options{{"partition", job.field("Partition")},
                           {"constraint", job.field("Features")},
                           {"gres", job.field("TresPerNode")},
                           {"exclude", excluded}};
    if (contains(job.field("TresPerJob") + job.field("TresPerTask"), "gpu")) {
        options["gpus"] = "1";
    }
    const std::set<std::string> fitting = fitting_nodes(controller, job);
    std::set<std::string> nodes;
    for (const slurm::NodeGroup& group :
         slurm::candidates(controller.node_groups().value_or(std::vector<slurm::NodeGroup>{}), options)) {
        std::ranges::copy_if(group.nodes, std::inserter(nodes, nodes.end()),
                             [&fitting](const std::string& node) { return fitting.contains(node); });
    }
    return std::ssize(nodes) >= parse_integer(job.field("NumNodes")).value_or(1);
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
    Result<Marks> marks = Marks::read(controller, request.task.job_id);
    if (!marks) {
        return own_line("the job was not moved: " + marks.error().message);
    }
    const auto not_moved = [&marks](const std::string& why) {
        marks->withdraw(move_note);
        return why.empty() ? "" : own_line("the job was not moved: " + why);
    };
    if (marks->field("Requeue") != "1" || !marks->field("HetJobId").empty() ||
        slurm::host_list_has(marks->field("ReqNodeList"), node)) {
        return not_moved("");
    }
    if (moves_in(*marks).size() >= most_moves) {
        return not_moved("it has been moved twice already");
    }
    const std::string earlier = marks->field("ExcNodeList");
    const std::string excluded = earlier.empty() ? node : earlier + ',' + node;
    if (!has_other_nodes(controller, *marks, excluded)) {
        return not_moved("no other node is open to it");
    }
    // First, so that the moves are counted whatever follows, and a site that forbids updates is heard.
    if (const auto noted = marks->add(fmt::format("{}{} ({})", move_note, node, reason)); !noted) {
        return not_moved(noted.error().message);
    }
    const std::string& job = marks->job.name;
    return own_line(
        requeue_without(controller, job, excluded)
            ? fmt::format("the fault is {}'s, so job {} is back in the queue with that node excluded", node,
                          job)
            : fmt::format("job {} could not be requeued with {} excluded", job, node));
}

std::string earlier_moves(const Request& request, bool may_move_on) {
    if (request.task.step != slurm::Step::batch || !request.environment.has("SLURM_RESTART_COUNT")) {
        return "";
    }
    const slurm::Controller controller(request.environment, request.deadline.capped(std::chrono::seconds(2)));
    Result<Marks> marks = Marks::read(controller, request.task.job_id);
    const Strings moves = marks ? moves_in(*marks) : Strings{};
    if (marks && !may_move_on) {
        marks->withdraw(move_note);
    }
    return moves.empty() ? "" : own_line(fmt::format("{}{}", was_moved, join(moves, " and ")));
}

}  // namespace torch_env::step
