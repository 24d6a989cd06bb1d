#include "cli/verdict_output.hpp"

#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "report/json.hpp"

namespace torch_env::cli {

void print_json(const Verdict& verdict, const std::string& profile, const Strings& modules) {
    Json document = report::verdict_json(verdict);
    document["profile"] = profile.empty() ? Json() : Json(profile);
    document["modules"] = modules;
    print_output(report::json_text(document));
}

void print_outcome(const pipeline::Outcome& outcome, bool as_json, Reporter reporter) {
    const Job& job = outcome.job;
    report::Setting setting = command_setting(job.request);
    setting.profile = job.profile ? job.profile->name : "";
    setting.loaded = job.loaded;
    setting.help_desk = job.session->help_desk();
    if (as_json) {
        print_json(outcome.verdict, setting.profile, job.modules);
    } else {
        print_report(reporter(outcome.verdict, setting));
    }
}

}  // namespace torch_env::cli
