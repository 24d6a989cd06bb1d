#include "report/json.hpp"

#include <nlohmann/json.hpp>

namespace torch_env::report {
namespace {

constexpr int schema = 1;

Json finding_json(const Judged& judged) {
    Json evidence = Json::object();
    for (const auto& [key, value] : judged.finding.evidence) {
        evidence[key] =
            evidence.contains(key) ? fmt::format("{}\n{}", evidence[key].get<std::string>(), value) : value;
    }
    Json fixes = Json::array();
    for (const Fix& fix : judged.finding.fixes) {
        fixes.push_back(
            {{"command", fix.action.command}, {"verified", fix.verified}, {"remark", fix.remark}});
    }
    return {{"id", judged.finding.id},
            {"severity", severity_name(judged.severity)},
            {"would_refuse", judged.would_refuse},
            {"summary", judged.finding.summary},
            {"evidence", evidence},
            {"fixes", fixes}};
}

}  // namespace

Json verdict_json(const Verdict& verdict) {
    Json findings = Json::array();
    for (const Judged& judged : verdict.findings) {
        findings.push_back(finding_json(judged));
    }
    Json not_checked = Json::array();
    for (const NotChecked& gap : verdict.not_checked) {
        not_checked.push_back({{"what", gap.what}, {"reason", gap.reason}});
    }
    const char* word = verdict.has(Severity::error)     ? "fail"
                       : verdict.has(Severity::warning) ? "warn"
                                                        : "pass";
    return {{"schema", schema}, {"verdict", word}, {"findings", findings}, {"not_checked", not_checked}};
}

std::string json_text(const Json& value) {
    return dump_json(value, 2) + '\n';
}

}  // namespace torch_env::report
