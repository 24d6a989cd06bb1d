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
    const auto catalog = report::read_catalog();
    if (!catalog) {
        return our_failure(catalog.error().message);
    }
    const Result<Strings> wanted = report::parse_skips(join(arguments.words, ","));
    if (!wanted) {
        return usage_error(wanted.error().message);
    }
    const Policy selection{.skips = *wanted};
    Strings sections;
    Json checks = Json::array();
    for (const auto& [id, text] : *catalog) {
        const auto is_sites = [](const std::string& word) { return group_of(word) == "local"; };
        if (wanted->empty() || selection.skips_check(id) ||
            (is_sites(id) && std::ranges::any_of(*wanted, is_sites))) {
            sections.push_back(wanted->empty() ? id : concat(id, "\n\n", trim(text)));
            checks.push_back({{"id", id}, {"text", trim(text)}});
        }
    }
    print_output(arguments.has("json") ? report::json_text({{"checks", checks}})
                                       : join(sections, wanted->empty() ? "\n" : "\n\n") + '\n');
    return exit_code::may_run;
}

}  // namespace

Subcommand explain_command() {
    return {"explain", "Explain a check or a group of checks; with no id, list them",
            shared_options({"json"}), "ID", explain};
}

}  // namespace torch_env::cli
