// torch-env doctor: an administrator's test of the installation, and of every profile on every kind of node.
#include "admin/doctor.hpp"

#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/printable.hpp"
#include "core/table.hpp"
#include "report/json.hpp"

namespace torch_env::cli {
namespace {

using admin::Examination;
using admin::ProfileResult;
using Condition = Examination::State;

std::string condition_name(Condition state) {
    return state == Condition::ok        ? "ok"
           : state == Condition::warning ? "warning"
           : state == Condition::failed  ? "failed"
                                         : "not checked";
}

int print_results(const std::vector<Examination>& installation, const std::vector<ProfileResult>& profiles,
                  bool as_json) {
    bool failed = false;
    const auto as_object = [&failed](const Examination& examination, const char* key) {
        failed = failed || examination.state == Condition::failed;
        return Json{{key, examination.subject},
                    {"result", condition_name(examination.state)},
                    {"detail", examination.detail}};
    };
    Json document = {{"schema", 1}, {"installation", Json::array()}, {"profiles", Json::array()}};
    std::vector<Strings> tests{{"TEST", "RESULT", "DETAIL"}};
    for (const Examination& test : installation) {
        document["installation"].push_back(as_object(test, "test"));
        tests.push_back({test.subject, condition_name(test.state), printable(test.detail)});
    }
    std::vector<Strings> rows{{"PROFILE", "PARTITION", "NODES", "RESULT", "DETAIL"}};
    for (const auto& [partition, nodes, result] : profiles) {
        document["profiles"].push_back(as_object(result, "profile"));
        document["profiles"].back().update({{"partition", partition}, {"nodes", nodes}});
        rows.push_back({result.subject, partition.empty() ? "-" : printable(partition), printable(nodes),
                        condition_name(result.state), printable(result.detail)});
    }
    std::stable_sort(rows.begin() + 1, rows.end(),
                     [](const Strings& one, const Strings& other) { return one[0] < other[0]; });
    print_output(as_json ? report::json_text(document)
                         : format_table(tests) + (profiles.empty() ? "" : '\n' + format_table(rows)));
    return failed ? exit_code::refused : exit_code::may_run;
}

int doctor(const Arguments& arguments, Request request) {
    const auto [installation, profiles] = admin::examine_cluster(
        std::move(request), arguments.has("config"),
        [](const std::string& part) { print_report(printable("testing " + part) + '\n'); });
    return print_results(installation, profiles, arguments.has("json"));
}

}  // namespace

Subcommand doctor_command() {
    return {"doctor", "Test the installation, and every profile on every kind of node",
            shared_options({"config", "json"}), "", with_request(doctor)};
}

}  // namespace torch_env::cli
