#include "step/step.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "devices/npus.hpp"
#include "job/site_rules.hpp"
#include "job/task_prolog.hpp"
#include "pipeline/board.hpp"
#include "pipeline/judge_job.hpp"
#include "pipeline/task.hpp"
#include "report/text.hpp"
#include "step/fallback.hpp"
#include "step/notices.hpp"

namespace torch_env::step {
namespace {

using Answerer = std::function<void(const protocol::Answer&)>;

// Tasks start together and their own stage is short, so one that is later than this has died.
constexpr std::chrono::seconds longest_wait_for_a_task{10};

enum Turn { topology_turn, preparation_turn, allocation_turn };

Result<node::Topology> shared_topology(Context& context, pipeline::Board& board) {
    if (const auto notice = board.await_or_take_turn("topology", topology_turn, context.request.deadline)) {
        return notice->is_string() ? failure(ErrorKind::other, notice->get<std::string>())
                                   : node::topology_from_json(*notice);
    }
    Result<node::Topology> topology = node::load_topology(context.source());
    if (context.request.task.local_tasks > 1) {
        board.post("topology", topology ? node::topology_to_json(*topology) : Json(topology.error().message));
    }
    return topology;
}

devices::OncePerNode shared_allocation(const Context& context, pipeline::Board& board) {
    return [&](const std::function<Json()>& find) -> Json {
        if (const auto notice = board.await_or_take_turn("npus", allocation_turn, context.request.deadline)) {
            return *notice;
        }
        Json found = find();
        board.post("npus", found);
        return found;
    };
}

// The first node speaks in full. The others share its environment, so of that they repeat only what stops
// them.
std::string node_report(const Context& context, const Prepared& prepared, const Findings& of_tasks,
                        const Verdict& verdict) {
    const slurm::Task& task = context.request.task;
    report::Setting setting{"job " + task.job_id, task.node, context.request.environment.get("HOME")};
    // What all nodes share, the first has already ended with that line.
    if (context.site && (task.node_rank == 0 || !of_tasks.found.empty())) {
        setting.help_desk = context.site->help_desk;
    }
    if (task.node_rank == 0) {
        setting.profile = prepared.profile ? prepared.profile->name : "";
        setting.loaded = prepared.loaded;
        return report::job_report(verdict, setting);
    }
    const Policy policy = context.policy(prepared.program.interactive);
    return report::brief_report(verdict.has(Severity::error) ? verdict : judge(of_tasks, policy), setting);
}

// If nothing follows this answer, the job runs with its modules, unchecked.
protocol::Answer provisional_answer(const Context& context, const Prepared& prepared) {
    const Verdict verdict = judge(prepared.findings, context.policy(prepared.program.interactive));
    const bool speaks = verdict.has(Severity::error) && context.request.task.local_rank == 0;
    return {.exit_code = verdict.exit_code(),
            .report = speaks ? node_report(context, prepared, {}, verdict) : "",
            .changes = context.request.environment.changes_to(prepared.environment)};
}

// Python and torch are read before there is an answer to fall back on, and may lie on a dead file system.
Prepared load_modules_anyway(Context& context, bool& is_blind) {
    const Deadline& deadline = context.request.deadline;
    const Understudy understudy(deadline.capped(deadline.left() * 3 / 4));
    is_blind = understudy.took_over();
    return is_blind ? load_modules_blindly(context) : load_modules(context);
}

Prepared shared_preparation(Context& context, pipeline::Board& board, const Answerer& answer) {
    const bool has_company = context.request.task.local_tasks > 1;
    if (const auto notice = board.await_or_take_turn("judged", preparation_turn, context.request.deadline)) {
        Prepared prepared = prepared_from(context, *notice);
        answer(provisional_answer(context, prepared));
        return prepared;
    }
    const auto unchecked = [&](Prepared prepared, const std::string& why) {
        prepared.findings.not_checked.push_back({"library", why, false});
        board.post("judged", prepared_notice(context, prepared));
        answer(provisional_answer(context, prepared));
        return prepared;
    };
    // What killed or stalled one task's checks would do the same to each of the others in turn.
    if (const auto notice = board.read("loaded")) {
        return unchecked(prepared_from(context, *notice), "the task that was checking did not finish");
    }
    bool is_blind = false;
    Prepared prepared = load_modules_anyway(context, is_blind);
    if (is_blind) {
        return unchecked(prepared, "reading Python and PyTorch crashed or hung");
    }
    answer(provisional_answer(context, prepared));
    if (has_company) {
        board.post("loaded", prepared_notice(context, prepared));
    }
    pipeline::judge_job(context, prepared);
    allow_for_task_prologs(prepared.findings, context.request);
    answer(provisional_answer(context, prepared));
    if (has_company) {
        board.post("judged", prepared_notice(context, prepared));
    }
    return prepared;
}

// The findings of all the node's tasks, each id once.
Findings merge_findings(const Json& notices) {
    Findings merged;
    Strings seen;
    const auto is_new = [&seen](const std::string& key) {
        return !contains(seen, key) && (seen.push_back(key), true);
    };
    for (const Json& notice : notices) {
        const Findings findings = notice.is_null() ? Findings{} : findings_from(notice);
        std::copy_if(findings.found.begin(), findings.found.end(), std::back_inserter(merged.found),
                     [&](const Finding& finding) {
                         return is_new(fmt::format("{}{}", finding.id, static_cast<int>(finding.basis)));
                     });
        std::copy_if(findings.not_checked.begin(), findings.not_checked.end(),
                     std::back_inserter(merged.not_checked),
                     [&](const NotChecked& gap) { return is_new(gap.what); });
    }
    return merged;
}

}  // namespace

void run_in_step(Context& context, int board_descriptor, const Answerer& answer) {
    const Request& request = context.request;
    const slurm::Task& task = request.task;
    answer({.exit_code =
                context.policy(false).mode == Mode::enforce ? exit_code::our_failure : exit_code::may_run});

    pipeline::Board board(board_descriptor);
    const Prepared prepared = shared_preparation(context, board, answer);
    const auto exchange = [&](const std::string& key, const Json& own) {
        if (task.local_tasks == 1) {
            return Json::array({own});
        }
        board.post(fmt::format("{} {}", key, task.local_rank), own);
        return board.gather(key, task.local_tasks, request.deadline.capped(longest_wait_for_a_task));
    };

    pipeline::TaskOutcome outcome{prepared.environment};
    if (pipeline::needs_hardware(context, prepared)) {
        devices::TaskSurvey survey =
            devices::survey_task(context.source(), shared_topology(context, board), task);
        devices::learn_npus(survey, prepared.platform, shared_allocation(context, board));
        const Json postings = exchange("task", devices::task_posting(survey, request.environment));
        const bool complete = std::none_of(postings.begin(), postings.end(), std::mem_fn(&Json::is_null));
        outcome = pipeline::finish_task(context, prepared, survey, complete ? postings : Json());
        allow_for_task_prologs(outcome.findings, request);
    }

    // Unless they are independent, one refused task stops all on the node before any program starts.
    const Json notices = exchange("findings", findings_notice(outcome.findings));
    const Findings of_tasks = merge_findings(notices);
    Findings all = prepared.findings;
    all.add(of_tasks);
    const Verdict verdict = judge(all, context.policy(prepared.program.interactive));

    Findings own = prepared.findings;
    own.add(outcome.findings);
    protocol::Answer last{true, request.independent_tasks
                                    ? judge(own, context.policy(prepared.program.interactive)).exit_code()
                                    : verdict.exit_code()};
    const auto speaker = std::find_if_not(notices.begin(), notices.end(), std::mem_fn(&Json::is_null));
    if (notices.size() == 1 || speaker - notices.begin() == task.local_rank) {
        last.report = node_report(context, prepared, of_tasks, verdict);
        // One line for a step, and one more for each other node that has findings of its own.
        if (task.node_rank == 0 || judge(of_tasks, context.policy(true)).has(Severity::warning)) {
            log_verdict(context, task.step == slurm::Step::batch ? "batch" : "step",
                        prepared.profile ? prepared.profile->name : request.profile.value_or(""), all,
                        context.policy(prepared.program.interactive));
        }
    }
    last.changes = request.environment.changes_to(outcome.environment);
    if (outcome.cpus) {
        last.cpus.assign(outcome.cpus->begin(), outcome.cpus->end());
    }
    answer(last);
}

}  // namespace torch_env::step
