#include "step/step.hpp"

#include <nlohmann/json.hpp>

#include "core/combine.hpp"
#include "devices/device.hpp"
#include "devices/preflight.hpp"
#include "job/setup.hpp"
#include "job/site_rules.hpp"
#include "job/task_prolog.hpp"
#include "launch/checks.hpp"
#include "launch/limits.hpp"
#include "pipeline/flow.hpp"
#include "pipeline/give_way.hpp"
#include "pipeline/site_default.hpp"
#include "report/text.hpp"
#include "slurm/host_list.hpp"
#include "step/claim.hpp"
#include "step/fallback.hpp"
#include "step/move.hpp"
#include "step/notices.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::step {
namespace {

using pipeline::Board;

// One node leads, and speaks in full: the first, or in a refusal the one that has claimed it. The others
// share its environment, so of that they repeat only what stops them.
std::string node_report(const Job& job, const Findings& of_tasks, const Verdict& verdict, bool leads) {
    const slurm::Task& task = job.request.task;
    report::Setting setting{"job " + task.job_id, task.node, job.request.environment.get("HOME")};
    // What all nodes share, the leader ends with that line.
    if (leads || !of_tasks.found.empty()) {
        setting.help_desk = job.session->help_desk();
    }
    if (leads) {
        setting.profile = job.profile ? job.profile->name : "";
        setting.loaded = job.loaded;
        return report::job_report(verdict, setting);
    }
    // The first node cannot know that this one has no way to reach it.
    Findings own = of_tasks;
    for (const Finding& finding : job.findings.found) {
        if (launch::dist_address == finding.id && finding.cause.kind == Cause::Kind::other_machine) {
            own.add(finding);
        }
    }
    return report::brief_report(verdict.has(Severity::error) ? verdict : decide(own, job.policy()), setting);
}

// If nothing follows this answer, the job runs with its modules, unchecked.
protocol::Answer provisional_answer(Job job) {
    pipeline::lend_modules(job);
    const Verdict verdict = decide(job.findings, job.policy());
    const bool speaks = verdict.has(Severity::error) && job.request.task.local_rank == 0;
    return {.exit_code = verdict.exit_code(),
            .report = speaks ? node_report(job, {}, verdict, job.request.task.node_rank == 0) : "",
            .changes = job.request.environment.changes_to(job.environment)};
}

Job unchecked(Job job, const std::string& why) {
    pipeline::lend_modules(job);
    job.findings.not_checked.push_back({"library", why, false});
    return job;
}

// What one task does for the whole node. The job's findings become those of `evaluate`.
Job prepare_and_evaluate(Session& session, const Request& request, Board& board, const Send& send) {
    // What killed or stalled one task's checks would do the same to each of the others in turn.
    if (const auto notice = board.read("loaded")) {
        return unchecked(job_from(session, request, *notice), "the task that was checking did not finish");
    }
    // Python and torch are read before there is an answer to fall back on, and may lie on a dead file system.
    std::optional<Fallback> fallback(request.deadline.share(0.75));
    if (fallback->took_over()) {
        return unchecked(pipeline::load_modules(session, session.here, request, pipeline::Look::at_nothing),
                         "reading Python and PyTorch crashed or hung");
    }
    Job job = pipeline::load_modules(session, session.here, request);
    fallback.reset();
    send(provisional_answer(job));
    if (request.task.local_tasks > 1) {
        board.post("loaded", job_notice(job));
    }
    pipeline::finish_preparing(job);
    {
        const launch::AddressLimit as_in_task(job);
        job.findings = pipeline::evaluate(job);
    }
    if (request.task.step == slurm::Step::srun && !request.task.added_gres.empty()) {
        job.findings.add(gres_was_added(request.task.added_gres));
    }
    allow_for_task_prologs(job.findings, request);
    return job;
}

Job shared_job(Session& session, const Request& request, Board& board, const Send& send) {
    if (const auto notice = board.await_or_take_turn("judged", request.deadline)) {
        return job_from(session, request, *notice);
    }
    Job job = prepare_and_evaluate(session, request, board, send);
    if (request.task.local_tasks > 1) {
        if (devices::wants_preflight(job)) {
            board.post("python", devices::preflight_python(job));
        }
        board.post("judged", job_notice(job));
    }
    return job;
}

Findings both(Findings first, const Findings& second) {
    first.add(second);
    return first;
}

struct OfNode {
    Findings findings;    // of all its tasks
    bool speaks = false;  // whether this task reports them
};

OfNode pool_findings(const Job& job, const std::string& key, const Findings& own, Board& board) {
    const slurm::Task& task = job.request.task;
    const auto combined = [policy = job.policy()](const std::vector<Findings>& parts) {
        return combine(parts, policy, {.summary = false}).findings;
    };
    const auto sum = [&combined](const Json& notices) {
        std::vector<Findings> of_each;
        for (const Json& notice : notices) {
            of_each.push_back(notice.is_null() ? Findings{} : findings_from(notice));
        }
        const auto speaker = std::find_if_not(notices.begin(), notices.end(), std::mem_fn(&Json::is_null));
        return Json{{"findings", findings_notice(combined(of_each))},
                    {"speaker", speaker == notices.end() ? 0 : speaker - notices.begin()}};
    };
    const Json all =
        board.pool(key, findings_notice(own), task.local_rank, task.local_tasks, job.request.deadline, sum);
    // This task may have come too late to be counted.
    return {combined({findings_from(all.at("findings")), own}),
            task.local_tasks == 1 || all.at("speaker") == task.local_rank};
}

// Adds this task's findings to `placed`, and pools those of the node afresh.
OfNode preflight(const Job& job, pipeline::Placed& placed, Board& board) {
    const slurm::Task& task = job.request.task;
    const Json python =
        task.local_tasks == 1 ? devices::preflight_python(job) : board.read("python").value_or(Json());
    // A task that has failed at once must outwait those that are still looking for it.
    board.announce_delay(std::chrono::ceil<std::chrono::seconds>(job.request.deadline.left()));
    const auto paused = Deadline::paused();
    Findings found =
        devices::run_preflight(job, python, {placed.environment, placed.devices, placed.own_device});
    // The ranks' own clocks have run on.
    for (Finding& finding : found.found) {
        if (Deadline::paused() != paused) {
            finding.cast_doubt("the job was suspended during the preflight");
            finding.fixes.clear();
        }
    }
    placed.findings.add(found);
    return pool_findings(job, "preflight", placed.findings, board);
}

// The node's tasks all wait for this, since the first to exit may have srun end the rest before the report is
// out.
Refusal refuse_for_node(const Request& request, const std::string& step, const Verdict& verdict,
                        bool has_news, Board& board) {
    const Json shared = board.once("refusal", request.deadline, [&] {
        const Refusal refusal = record_refusal(request, step, verdict, has_news);
        return Json::array({refusal.claim, refusal.excluded});
    });
    return {shared.at(0), shared.at(1)};
}

// A new --exclude replaces the job's own, and must not send it back to those nodes.
void keep_exclusions(Verdict& verdict, const std::string& excluded) {
    for (Judged& judged : verdict.findings) {
        for (Fix& fix : judged.finding.fixes) {
            if (fix.action.kind == Action::Kind::exclude_nodes && !excluded.empty()) {
                Strings nodes = slurm::expand_hosts(excluded);
                nodes.insert(nodes.end(), fix.action.names.begin(), fix.action.names.end());
                fix = devices::avoid_nodes(nodes, fix.remark);
            }
        }
    }
}

}  // namespace

Session open_session(const Request& request, int board_descriptor) {
    return Session(request, [&](const std::function<Json()>& read) {
        return Board(request.task.local_tasks == 1 ? -1 : board_descriptor)
            .once("site", request.deadline, read);
    });
}

bool adopt_default(Session& session, Request& request, const std::string& value, int board_descriptor) {
    const auto look = [&] { return Json(pipeline::is_seen_to_use_torch(session, request)); };
    // Only the client knew whether the job has asked for a binding of its own.
    request.bind = request.bind && !request.submission.empty();
    return Board(board_descriptor).once("uses torch", request.deadline, look) == true &&
           pipeline::take_default(session, request, value);
}

void run_task(Session& session, const Request& request, const Shared& shared, const Send& send) {
    const slurm::Task& task = request.task;
    const bool needs_us = session.policy(request).mode == Mode::enforce && !request.by_default;
    send({.exit_code = needs_us ? exit_code::our_failure : exit_code::may_run});
    Board board(shared.board);
    const Job job = shared_job(session, request, board, send);
    send(provisional_answer(job));
    pipeline::Placed placed = pipeline::place(job, job.findings, board);
    allow_for_task_prologs(placed.findings, request);

    // Unless they are independent, one refused task stops all on the node before any program starts.
    OfNode of_node = pool_findings(job, "findings", placed.findings, board);
    const Policy policy = job.policy();
    protocol::Answer last{.changes = request.environment.changes_to(placed.environment)};
    if (placed.cpus) {
        last.cpus.assign(placed.cpus->begin(), placed.cpus->end());
    }
    if (devices::wants_preflight(job) &&
        !decide(both(job.findings, of_node.findings), policy).has(Severity::error)) {
        send(last);
        of_node = preflight(job, placed, board);
    }
    const auto& [of_tasks, speaks] = of_node;
    const Findings all =
        combine({job.findings, of_tasks}, policy, {.summary = true, .basis = false}).findings;
    Verdict verdict = decide(all, policy);

    last.exit_code =
        (request.independent_tasks ? decide(both(job.findings, placed.findings), policy) : verdict)
            .exit_code();
    const bool has_own_findings = !decide(of_tasks, policy).findings.empty();
    bool leads = task.node_rank == 0;
    if (last.exit_code != exit_code::may_run) {
        send({.exit_code = last.exit_code,
              .report = speaks ? node_report(job, of_tasks, verdict, leads) : ""});
        const auto [claim, excluded] =
            refuse_for_node(request, shared.step, verdict, leads || has_own_findings, board);
        keep_exclusions(verdict, excluded);
        // With no claim to go by, the first node may have nothing to report.
        const bool is_alone = (request.independent_tasks && has_own_findings) ||
                              verdict.findings.front().finding.culprit == Culprit::node;
        leads = claim == Claim::won || (claim != Claim::lost && (leads || is_alone));
        last.ends_step = claim != Claim::lost;
        last.lacks_mark = claim == Claim::failed;
        last.reason_to_move = task.step == slurm::Step::batch ? reason_to_move(verdict) : "";
    }
    if (speaks) {
        last.report =
            earlier_moves(request, !last.reason_to_move.empty()) + node_report(job, of_tasks, verdict, leads);
        // One line for a step, and one more for each other node that has findings of its own.
        if (leads || has_own_findings) {
            log_verdict(job, task.step == slurm::Step::batch ? "batch" : "step", all);
        }
    }
    last.complete = true;
    send(last);
}

}  // namespace torch_env::step
