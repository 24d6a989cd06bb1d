// torch-env check: the verdict, without running the command.
#include "admin/bug_report.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "cli/verdict_output.hpp"
#include "job/named_environment.hpp"
#include "submission/by_hand.hpp"

namespace torch_env::cli {
namespace {

int check_partition(Session& session, const Request& request, const submission::Submitted& submitted,
                    bool as_json) {
    const Result<Verdict> verdict = submission::verdict_for_partition(session, request, submitted);
    if (!verdict) {
        return usage_error(verdict.error().message);
    }
    report::Setting setting = command_setting(request);
    setting.node = "the partition " + request.task.partition;
    setting.help_desk = session.help_desk();
    setting.profile = canonical_name(request.profile.value_or(""));
    print_verdict(*verdict, setting, {}, as_json,
                  report::full_report);  // each kind of node may get other modules
    return verdict->exit_code();
}

int check(const Arguments& arguments, Request request) {
    if (request.command.empty() && !request.profile && !request.build) {
        return usage_error("check needs a command, as in: torch-env check -- python train.py");
    }
    request.confirm = !arguments.has("static");
    request.with_advice = true;
    const auto submitted =
        submission::read_job_script(request, {arguments.has("env"), arguments.has("partition")});
    if (!submitted) {
        return usage_error(submitted.error().message);
    }
    Session session(request);
    std::optional<admin::SavedNode> saved;
    if (arguments.has("node")) {
        Result<admin::SavedNode> node = admin::read_saved_node(arguments.get("node"));
        if (!node) {
            return usage_error(node.error().message);
        }
        saved = *std::move(node);
    } else if (arguments.has("partition") && !arguments.has("build")) {
        return check_partition(session, request, *submitted, arguments.has("json"));
    }
    pipeline::Outcome outcome =
        saved ? admin::replay_on(*saved, session, request) : pipeline::run_alone(session, request);
    submission::add_verdict_on_options(outcome, *submitted);
    print_outcome(outcome, arguments.has("json"), report::full_report);
    return outcome.verdict.exit_code();
}

}  // namespace

Subcommand check_command() {
    std::vector<Option> options =
        shared_options({"env", "mode", "skip", "build", "config", "topology", "sysroot", "json"});
    options.push_back({"partition", "NAME", "judge it for that partition's nodes, from their facts"});
    options.push_back({"node", "FILE", "judge it for the node that a report, or `node --json`, describes"});
    options.push_back({"static", "", "trust the files: import no package, and do not ask the driver"});
    return {"check", "Say whether a command can work, without running it", options, "COMMAND",
            with_request(check)};
}

}  // namespace torch_env::cli
