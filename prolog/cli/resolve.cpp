// torch-env resolve: one profile's modules.
#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/printable.hpp"
#include "job/setup.hpp"
#include "pipeline/flow.hpp"
#include "report/json.hpp"

namespace torch_env::cli {
namespace {

int resolve(const Arguments& arguments, Request request) {
    if (arguments.words.empty()) {
        return usage_error("resolve needs one profile, as in: torch-env resolve cu121");
    }
    request.profile = arguments.words.front();
    request.command.assign(arguments.words.begin() + 1, arguments.words.end());
    // Only a search has reasons to give.
    request.environment.unset(profile::plans_variable);
    Session session(request);
    const Job job = pipeline::load_modules(session, session.here, std::move(request));
    Strings notes;
    for (const Finding& finding : job.findings.found) {
        if (finding.basis != Basis::note) {
            return stop_for(finding, arguments);
        }
        notes.push_back(finding.summary);
    }
    if (!job.withheld.unseen.empty()) {
        return our_failure(
            fmt::format("cannot tell which modules a job would get: {}; to have it evaluated, name its "
                        "folder in TORCH_ENV_SITE_ROOT",
                        job.withheld.unseen));
    }
    if (job.profile && !job.has_toolkit) {
        return stop_for(no_toolkit(*job.profile, job.offered_profiles(), job.environment), arguments);
    }
    if (arguments.has("json")) {
        Json reasons = Json::array();
        for (const auto& [module, taken, why] : job.reasons) {
            reasons.push_back({{"module", module}, {"taken", taken}, {"why", why}});
        }
        print_output(report::json_text({{"modules", job.modules}, {"notes", notes}, {"reasons", reasons}}));
        return exit_code::may_run;
    }
    // modulefiles/profiles asks for a login shell, which wants no essay.
    for (const auto& [module, taken, why] :
         job.incoming.has("_TORCH_ENV_WILL_LOAD") ? std::vector<profile::Reason>{} : job.reasons) {
        print_report(printable(fmt::format("{} {}: {}", taken ? "took" : "passed over", module, why)) + '\n');
    }
    for (const std::string& note : notes) {
        print_report(own_line(note));
    }
    for (const std::string& module : job.modules) {
        print_output(printable(module) + '\n');
    }
    return exit_code::may_run;
}

}  // namespace

Subcommand resolve_command() {
    return {"resolve", "Show the modules that a profile loads, given those loaded now, and why",
            shared_options({"partition", "config", "sysroot", "json"}), "NAME [-- COMMAND...]",
            with_request(resolve)};
}

}  // namespace torch_env::cli
