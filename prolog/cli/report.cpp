// torch-env report: one file for a bug report.
#include <nlohmann/json.hpp>

#include "admin/bug_report.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/files.hpp"
#include "core/printable.hpp"
#include "report/json.hpp"
#include "submission/by_hand.hpp"

namespace torch_env::cli {
namespace {

int write_report(const Arguments& arguments, Request request) {
    const std::string file = arguments.has("output") ? arguments.get("output") : "torch-env-report.json";
    if (exists(file)) {
        return usage_error(file + " is there already; remove it, or name another with --output");
    }
    request.with_advice = true;
    const auto submitted = submission::read_job_script(request, {arguments.has("env"), false});
    if (!submitted) {
        return usage_error(submitted.error().message);
    }
    Session session(request);
    pipeline::Outcome outcome = pipeline::run_alone(session, request);
    submission::add_verdict_on_options(outcome, *submitted);
    if (!replace_file(file, report::json_text(admin::bug_report(outcome, TORCH_ENV_VERSION)), 0600)) {
        return our_failure(system_failure(file, errno).value().message);
    }
    print_report(
        own_line(fmt::format("wrote {}; it has paths and names, but no arguments or secrets", file)));
    return exit_code::may_run;
}

}  // namespace

Subcommand report_command() {
    return {"report", "Write what a bug report needs into one file",
            shared_options({"env", "config"}, {{"output", "FILE", "where (default: torch-env-report.json)"}}),
            "COMMAND", with_request(write_report)};
}

}  // namespace torch_env::cli
