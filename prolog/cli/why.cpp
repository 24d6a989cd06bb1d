// torch-env why: the cause of a finished job's death.
#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/printable.hpp"
#include "history/cause.hpp"
#include "report/json.hpp"

namespace torch_env::cli {
namespace {

int why(const Arguments& arguments, Request request) {
    if (arguments.words.empty()) {
        return usage_error("why needs a job's number or its output file, as in: torch-env why 4711");
    }
    const Result<history::DeadJob> job = history::recall_job(arguments.words, std::move(request));
    if (!job) {
        return usage_error(job.error().message);
    }
    const history::Explanation told = history::explain_death(*job);
    const Strings caveats = told.cause == "environment" && told.refusal.empty() ? job->caveats : Strings{};
    if (arguments.has("json")) {
        Json document = report::verdict_json(decide({told.findings}, {}));
        document.erase("verdict");
        document.erase("not_checked");
        document.update({{"job", job->record.name.empty() ? Json() : Json(job->record.name)},
                         {"cause", told.cause},
                         {"summary", told.sentence},
                         {"failed_too", job->failed_too},
                         {"caveats", caveats}});
        print_output(report::json_text(job->discreet.document(std::move(document))));
    } else {
        std::string text = own_line(told.sentence);
        for (const std::string& line : split(job->discreet.text(told.refusal), '\n')) {
            text += printable(line) + '\n';
        }
        for (const Finding& finding : told.findings) {
            text += report::finding_text(finding);
        }
        if (const Strings& others = job->failed_too; !others.empty()) {
            text += fmt::format("{} more of the array's tasks did not end well, the first being {}.\n",
                                others.size(), printable(others.front()));
        }
        if (!caveats.empty()) {
            text += printable("Slurm has not kept all of the job: " + join(caveats, "; ")) + ".\n";
        }
        print_output(job->discreet.text(text));
    }
    return told.cause == "environment" ? exit_code::refused : exit_code::may_run;
}

}  // namespace

Subcommand why_command() {
    return {"why", "Say why a finished job died, from its number or its output file",
            shared_options({"config", "json"}), "JOB|FILE...", with_request(why)};
}

}  // namespace torch_env::cli
