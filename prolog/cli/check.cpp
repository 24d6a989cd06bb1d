// torch-env check: the verdict, without running the command.
#include "cli/check_partition.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "cli/verdict_output.hpp"
#include "submission/submitted.hpp"

namespace torch_env::cli {
namespace {

int check(const Arguments& arguments) {
    Result<Request> request = make_request(arguments);
    if (!request) {
        return usage_error(request.error().message);
    }
    if (request->command.empty() && !request->profile && !request->build) {
        return usage_error("check needs a command, as in: torch-env check -- python train.py");
    }
    if (const std::string fault = submission::fault_of_job_script(*request); !fault.empty()) {
        return usage_error(fault);
    }
    const Strings asked_to_skip = request->skips;
    request->confirm = !arguments.has("static");
    request->with_advice = true;
    submission::Submitted job = read_job(arguments, *request);
    if (arguments.has("partition") && !arguments.has("build")) {
        return check_partition(std::move(*request), std::move(job), arguments.has("json"));
    }
    Context context(std::move(*request));
    pipeline::Outcome outcome = pipeline::run_alone(context);
    for (NotChecked& gap : outcome.verdict.not_checked) {
        if ((gap.what == "device" || gap.what == "driver") && contains(context.request.skips, gap.what) &&
            !contains(asked_to_skip, gap.what)) {
            gap.reason = "the script is for other nodes; ask with --partition";
        }
    }
    print_verdict(context.request, outcome, arguments.has("json"), report::full_report);
    return outcome.verdict.exit_code();
}

}  // namespace

Subcommand check_command() {
    std::vector<Option> options =
        shared_options({"env", "mode", "skip", "build", "config", "topology", "sysroot", "json"});
    options.push_back({"partition", "NAME", "judge it for that partition's nodes, from their facts"});
    options.push_back(
        {"static", "", "trust the model of ld.so: do not confirm a failure by importing torch"});
    return {"check", "Say whether a command can work, without running it", options, "COMMAND", check};
}

}  // namespace torch_env::cli
