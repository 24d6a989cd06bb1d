// torch-env explain: what a finding means.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "report/catalog.hpp"
#include "report/json.hpp"

namespace torch_env::cli {
namespace {

int explain(const Arguments& arguments) {
    if (arguments.has("manual")) {
        print_output(report::manual_page());
        return exit_code::may_run;
    }
    const Result<Strings> wanted = report::parse_skips(join(arguments.words, ","));
    if (!wanted) {
        return usage_error(wanted.error().message);
    }
    const Policy selection{.skips = *wanted};
    Strings sections;
    Json checks = Json::array();
    for (const auto& [id, text] : report::read_catalog()) {
        const auto is_sites = [](const std::string& word) { return group_of(word) == "local"; };
        if (wanted->empty() || selection.skips_check(id) ||
            (is_sites(id) && std::ranges::any_of(*wanted, is_sites))) {
            sections.push_back(wanted->empty() ? id : fmt::format("{}\n\n{}", id, trim(text)));
            checks.push_back({{"id", id}, {"text", trim(text)}});
        }
    }
    print_output(arguments.has("json") ? report::json_text({{"checks", checks}})
                                       : join(sections, wanted->empty() ? "\n" : "\n\n") + '\n');
    return exit_code::may_run;
}

}  // namespace

Subcommand explain_command() {
    std::vector<Option> options = shared_options({"json"});
    options.push_back({"manual", "", "print the manual's page of all checks, in Markdown"});
    return {"explain", "Explain a check or a group of checks; with no id, list them", options, "ID", explain};
}

}  // namespace torch_env::cli
