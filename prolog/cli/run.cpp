// torch-env run: all that the plugin does, then exec.
#include "cli/exec_command.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "cli/verdict_output.hpp"

namespace torch_env::cli {
namespace {

int run(const Arguments& arguments, Request request) {
    if (request.command.empty() || !arguments.has("env")) {
        return usage_error(
            "run needs a profile and a command, as in: torch-env run --env cu121 -- python train.py");
    }
    request.runs = true;
    if (!request.profile) {
        return exec_command(request, request.environment);
    }
    Session session(request);
    const pipeline::Outcome outcome = pipeline::run_alone(session, request);
    print_outcome(outcome, arguments.has("json"), report::job_report);
    if (outcome.verdict.exit_code() != exit_code::may_run) {
        return outcome.verdict.exit_code();
    }
    if (outcome.task.cpus) {
        static_cast<void>(node::bind_to(*outcome.task.cpus));  // unbound, it still runs
    }
    return exec_command(request, outcome.task.environment);
}

}  // namespace

Subcommand run_command() {
    return {"run", "Load a profile, check a command and run it",
            shared_options({"env", "mode", "skip", "bind", "dist", "preflight", "build", "partition",
                            "config", "topology", "sysroot", "json"}),
            "COMMAND", with_request(run)};
}

}  // namespace torch_env::cli
