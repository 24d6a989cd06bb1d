#include "cli/verdict_output.hpp"

#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "report/json.hpp"

namespace torch_env::cli {

void print_verdict(const Request& request, const pipeline::Outcome& outcome, bool as_json,
                   Reporter reporter) {
    const Prepared& prepared = outcome.prepared;
    if (as_json) {
        Json document = report::verdict_json(outcome.verdict);
        document["profile"] = prepared.profile ? Json(prepared.profile->name) : Json();
        document["modules"] = prepared.modules;
        print_output(report::json_text(document));
        return;
    }
    report::Setting setting = command_setting(request);
    setting.profile = prepared.profile ? prepared.profile->name : "";
    setting.loaded = prepared.loaded;
    setting.help_desk = outcome.help_desk;
    print_report(reporter(outcome.verdict, setting));
}

}  // namespace torch_env::cli
