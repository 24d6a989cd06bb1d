#include "core/verdict.hpp"

#include <algorithm>

namespace torch_env {
namespace {

// An id outranks its group.
const std::optional<Severity>* site_severity(const Severities& severities, std::string_view id) {
    const auto found = severities.find(severities.contains(id) ? id : group_of(id));
    return found == severities.end() ? nullptr : &found->second;
}

std::optional<Severity> own_severity(const Finding& finding, const Policy& policy) {
    if (finding.basis == Basis::advice) {
        return policy.with_advice ? std::optional(Severity::note) : std::nullopt;
    }
    if (finding.basis == Basis::note) {
        return Severity::note;
    }
    const bool is_proven = finding.basis == Basis::proof && finding.culprit != Culprit::site;
    const bool suffices = !policy.needs_proof || is_proven || check_of(finding).needs == Needs::site_rule;
    return finding.is_grave() && suffices ? Severity::error : Severity::warning;
}

}  // namespace

std::string_view severity_name(Severity severity) {
    return severity == Severity::error ? "error" : severity == Severity::warning ? "warning" : "note";
}

bool Policy::skips_check(std::string_view id) const {
    const std::optional<Severity>* const of_site = site_severity(severities, id);
    return contains(skips, id) || contains(skips, group_of(id)) || (of_site != nullptr && !*of_site);
}

std::optional<Severity> severity_of(const Finding& finding, const Policy& policy) {
    // With the checks off, the user must still hear that the modules are not what they asked for.
    if (policy.skips_check(finding.id) ||
        (policy.mode == Mode::off && check_of(finding).needs != Needs::profile)) {
        return std::nullopt;
    }
    std::optional<Severity> severity = own_severity(finding, policy);
    // A whole group's severity is not meant for its notes and advice.
    const std::optional<Severity>* const of_site = site_severity(policy.severities, finding.id);
    if (of_site != nullptr && (severity >= Severity::warning || policy.severities.contains(finding.id))) {
        severity = !finding.doubt.empty() && !finding.is_grave() ? std::min(*of_site, {Severity::warning})
                                                                 : *of_site;
    }
    const bool may_refuse = policy.mode == Mode::enforce && !policy.interactive;
    return severity == Severity::error && !may_refuse ? Severity::warning : severity;
}

bool would_refuse(const Finding& finding, Policy policy) {
    policy.mode = Mode::enforce;
    return severity_of(finding, policy) == Severity::error;
}

bool Verdict::has(Severity severity) const {
    return std::any_of(findings.begin(), findings.end(),
                       [severity](const Judged& judged) { return judged.severity == severity; });
}

int Verdict::exit_code() const {
    int code = exit_code::may_run;
    for (const Judged& judged : findings) {
        if (judged.severity == Severity::error && code != exit_code::our_failure) {
            code = judged.finding.culprit == Culprit::site ? exit_code::our_failure : exit_code::refused;
        }
    }
    return code;
}

Verdict decide(const Findings& findings, const Policy& policy) {
    Verdict verdict;

    for (const Finding& finding : findings.found) {
        if (const auto severity = severity_of(finding, policy)) {
            verdict.findings.push_back({finding, *severity, would_refuse(finding, policy)});
        }
    }
    std::stable_sort(verdict.findings.begin(), verdict.findings.end(),
                     [](const Judged& a, const Judged& b) { return a.severity > b.severity; });
    if (policy.mode == Mode::off) {
        verdict.not_checked.push_back({"everything", "the checks are turned off"});
        return verdict;
    }
    for (const std::string& skip : policy.skips) {
        const auto reason = policy.reasons_to_skip.find(skip);
        verdict.not_checked.push_back(
            {skip, reason == policy.reasons_to_skip.end() ? "skipped on request" : reason->second});
    }
    std::copy_if(findings.not_checked.begin(), findings.not_checked.end(),
                 std::back_inserter(verdict.not_checked),
                 [&policy](const NotChecked& gap) { return !policy.skips_check(gap.what); });
    // Whoever has not asked for a verdict is owed no word of its gaps.
    for (NotChecked& gap : verdict.not_checked) {
        gap.expected = gap.expected || policy.needs_proof;
    }
    return verdict;
}

}  // namespace torch_env
