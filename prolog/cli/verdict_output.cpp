#include "cli/verdict_output.hpp"

#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "report/json.hpp"

namespace torch_env::cli {

void print_verdict(const Verdict& verdict, const report::Setting& setting, const Strings& modules,
                   bool as_json, Reporter reporter) {
    if (!as_json) {
        return print_report(reporter(verdict, setting));
    }
    Json document = report::verdict_json(verdict);
    document["profile"] = setting.profile.empty() ? Json() : Json(setting.profile);
    document["modules"] = modules;
    print_output(report::json_text(document));
}

void print_outcome(const pipeline::Outcome& outcome, bool as_json, Reporter reporter) {
    const Job& job = outcome.job;
    report::Setting setting = command_setting(job.request);
    setting.profile = job.profile ? job.profile->name : "";
    setting.loaded = job.loaded;
    setting.help_desk = job.session->help_desk();
    print_verdict(outcome.verdict, setting, job.modules, as_json, reporter);
}

}  // namespace torch_env::cli
