#include "answers/answers.hpp"

#include <fcntl.h>

#include "core/printable.hpp"
#include "core/process.hpp"
#include "imports/imports.hpp"
#include "step/claim.hpp"
#include "step/move.hpp"
#include "submission/by_default.hpp"
#include "submission/submission.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::answers {
namespace {

void answer_client(const protocol::Question& question, Request request, const Result<void>& options,
                   const step::Send& send) {
    const Environment& environment = request.environment;
    const bool is_srun = question.occasion == "srun";
    const bool inside_allocation =
        is_srun &&
        (question.job.contains("jobid") || environment.has("SLURM_JOB_ID") || environment.has("SLURM_JOBID"));
    request.task.step = is_srun ? slurm::Step::srun : slurm::Step::batch;
    if (inside_allocation) {
        request.task.partition = environment.get("SLURM_JOB_PARTITION");
    } else if (question.job.contains("partition")) {
        request.task.partition = split(question.job.at("partition"), ',', Empty::keep).front();
    }
    Session session(request);
    if (!question.defaults.empty() && !submission::adopt_default(session, request, question)) {
        return send({.complete = true});
    }
    if (!options) {
        // A step's node says so. The job has not asked for us, and a login shell may have set that option.
        return send(
            {true, exit_code::may_run, is_srun ? "" : own_line("not checked: " + options.error().message)});
    }
    if (question.terminal) {
        imports::show_progress_on_terminal();
    }
    submission::vet_submission(session, std::move(request), question.job, inside_allocation, send);
}

void answer_task(const protocol::Question& question, Request request, const Result<void>& options,
                 const step::Send& send) {
    const slurm::Step step = question.occasion == "batch"         ? slurm::Step::batch
                             : question.occasion == "interactive" ? slurm::Step::interactive
                                                                  : slurm::Step::srun;
    request.task = slurm::read_task(request.environment, step);
    request.task.local_rank = question.local_rank;
    request.task.local_tasks = question.local_tasks;
    request.runs = request.starts_task = true;
    request.independent_tasks = request.environment.has(protocol::independent_tasks_variable);
    submission::recall_submission(request);
    // With no board, each task does the node's work itself.
    const int board = fcntl(child_shared_descriptor, F_GETFD) >= 0 ? child_shared_descriptor : -1;
    Session session = step::open_session(request, board);
    if (!question.defaults.empty() &&
        (!question.mistake.empty() ||
         !step::adopt_default(session, request, question.defaults.begin()->second, board))) {
        return send({.complete = true});
    }
    // Under a default, the job goes on without a wrong option.
    const std::string mistake = options ? question.mistake : options.error().message;
    const bool speaks = !mistake.empty() && question.local_rank == 0 && request.task.node_rank == 0;
    const std::string line = speaks ? own_line(mistake) : "";
    if (!question.mistake.empty() && session.policy(request).mode == Mode::enforce) {
        return send({true, exit_code::our_failure, line});
    }
    step::run_task(session, request, {slurm::option_of(question.job, "step"), board},
                   [&](protocol::Answer answer) {
                       answer.report.insert(0, line);
                       send(answer);
                   });
}

}  // namespace

void answer(const protocol::Question& question, Request request, const Result<void>& options,
            const step::Send& send) {
    if (!options && question.defaults.empty()) {
        send({true, exit_code::usage, question.local_rank == 0 ? own_line(options.error().message) : ""});
    } else if (question.occasion == "ended") {
        send(step::ending_of(request, slurm::option_of(question.job, "step")));
    } else if (question.occasion == "move") {
        request.task = slurm::read_task(request.environment, slurm::Step::batch);
        send({true, exit_code::refused, step::move_job(request, slurm::option_of(question.job, "reason"))});
    } else if (question.occasion != "srun" && question.occasion != "allocation") {
        answer_task(question, std::move(request), options, send);
    } else if (question.mistake.empty()) {
        answer_client(question, std::move(request), options, send);
    } else {
        // The configuration may not be the one that was meant. srun shows what the node says of it.
        const std::string line = own_line("not checked at submission: " + question.mistake);
        send({true, exit_code::may_run, question.occasion == "srun" ? "" : line});
    }
}

}  // namespace torch_env::answers
