#include "report/catalog.hpp"

#include <nlohmann/json.hpp>

#include "core/lua.hpp"
#include "core/verdict.hpp"

namespace torch_env::report {

std::vector<Explanation> read_catalog() {
    std::vector<Explanation> catalog;
    for (const Check* check : all_checks()) {
        catalog.push_back({*check, std::string(trim(check->text))});
    }
    for (const Json& rule : Lua().data("packages").value_or(Json::object()).value("rules", Json::array())) {
        catalog.push_back({rule.at("id"), rule.at("text")});
    }
    std::ranges::sort(catalog, {}, &Explanation::id);
    return catalog;
}

std::string manual_page() {
    const std::vector<Explanation> catalog = read_catalog();
    std::string page =
        "# The checks\n\n`torch-env explain ID` prints any one of these, and `--torch-skip=ID` leaves it "
        "out.\n";
    for (const Group& group : all_groups()) {
        page += fmt::format("\n## {}\n{}{}{}", group.title, group.text.empty() ? "" : "\n", group.text,
                            group.text.empty() ? "" : "\n");
        for (const auto& [id, text] : catalog) {
            page += group_of(id) == group.name ? fmt::format("\n### {}\n\n{}\n", id, text) : "";
        }
    }
    return page;
}

Result<Strings> parse_skips(std::string_view list) {
    Strings skips;
    for (const std::string& word : split(to_lower(list), ',')) {
        skips.emplace_back(trim(word));
    }
    Strings known;
    for (const Explanation& entry : skips.empty() ? std::vector<Explanation>{} : read_catalog()) {
        known.insert(known.end(), {std::string(group_of(entry.id)), entry.id});
    }
    for (const std::string& skip : skips) {
        if (!contains(known, skip) && group_of(skip) != "local") {  // the site names those
            return failure(ErrorKind::invalid, "there is no check or group '{}'; the nearest are {}", skip,
                           join(nearest_names(skip, known, 3), ", "));
        }
    }
    return skips;
}

}  // namespace torch_env::report
