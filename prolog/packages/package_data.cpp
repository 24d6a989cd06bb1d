#include "packages/package_data.hpp"

#include <nlohmann/json.hpp>

namespace torch_env::packages {
namespace {

PackageRule read_rule(const Json& rule) {
    return {.id = rule.at("id"),
            .summary = rule.at("summary"),
            .imports = rule.value("imports", ""),
            .installed = rule.value("installed", Strings()),
            .stack = rule.value("stack", ""),
            .without_nvcc = rule.value("without_nvcc", false),
            .without_extensions = rule.value("without_extensions", false),
            .without_library = rule.value("without_library", ""),
            .unless_set = rule.value("unless_set", Strings()),
            .unless_mentioned = rule.value("unless_mentioned", Strings()),
            .symptoms = rule.value("symptoms", Strings()),
            .advice = rule.value("advice", false),
            .install = rule.value("install", Strings()),
            .uninstall = rule.value("uninstall", ""),
            .command = rule.value("command", ""),
            .remark = rule.value("remark", "")};
}

std::map<std::string, std::string> read_names(const Json& table) {
    std::map<std::string, std::string> names;
    for (auto item = table.begin(); item != table.end(); ++item) {
        names[item.key()] = item->is_string() ? item->get<std::string>() : "";
    }
    return names;
}

}  // namespace

std::string PackageData::provider_of(const std::string& module) const {
    if (const auto known = providers.find(module); known != providers.end()) {
        return known->second;
    }
    // Without the table, any name may be a standard one, which a stranger could hold on an index.
    return ever_standard.empty() || is_standard_name(module) ? "" : replace_all(module, "_", "-");
}

Result<PackageData> read_package_data(Lua& lua) {
    const Result<Json> table = lua.data("packages");
    if (!table) {
        return failure(table.error());
    }
    try {
        PackageData data{{},
                         read_names(table->at("providers")),
                         read_names(table->at("standard")),
                         table->at("needed_by_torch").get<Strings>(),
                         split(replace_all(table->at("ever_standard").get<std::string>(), "\n", " "), ' ')};
        for (const Json& rule : table->at("rules")) {
            data.rules.push_back(read_rule(rule));
        }
        return data;
    } catch (const Json::exception& error) {
        return failure(ErrorKind::invalid, "the table of packages is malformed: {}", error.what());
    }
}

}  // namespace torch_env::packages
