// torch-env sbatch: the verdict before the queue, with no plugin, and then the real sbatch.
#include "cli/exec_command.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/forked.hpp"
#include "core/printable.hpp"
#include "slurm/real_sbatch.hpp"
#include "submission/for_sbatch.hpp"

namespace torch_env::cli {
namespace {

int print_answer(const submission::SbatchAnswer& answer) {
    print_report(answer.remark.empty() ? answer.report : own_line(answer.remark));
    return answer.is_refused ? exit_code::refused : exit_code::may_run;
}

// In a child, so that no failure of ours holds the job back, and sbatch gets this process as it came.
bool is_refused(const slurm::SbatchCall& call, const Request& request) {
    constexpr std::chrono::seconds time_to_overrun{3};
    const auto read = [](const slurm::Options& options, Request& job) {
        return read_plugin_options(options, job).has_value();
    };
    const ProcessOutcome outcome =
        run_forked([&] { return print_answer(submission::judge_for_sbatch(call, request, read)); },
                   submission::time_to_judge + time_to_overrun);
    if (outcome.exit_code != exit_code::may_run && outcome.exit_code != exit_code::refused) {
        print_report(own_line("not checked: the check " +
                              (outcome.start_error != 0 ? "could not be started" : outcome.ending())));
    }
    return outcome.exit_code == exit_code::refused;
}

int submit(const Arguments& arguments, Request request) {
    request.command.insert(request.command.begin(), "sbatch");
    const auto sbatch = slurm::find_real_sbatch(request.environment, request.directory);
    if (sbatch) {
        const auto call = slurm::read_sbatch_call(*sbatch, arguments.words);
        if (call && is_refused(*call, request)) {
            return exit_code::refused;
        }
    }
    return exec_command(sbatch, request.command, request.environment);
}

}  // namespace

Subcommand sbatch_command() {
    return {"sbatch",
            "Check a job script, and submit it with the real sbatch",
            {},
            "ARGUMENTS",
            with_request(submit)};
}

}  // namespace torch_env::cli
