#include "report/text.hpp"

#include <algorithm>

#include "core/printable.hpp"

namespace torch_env::report {
namespace {

std::string line(const std::string& text) {
    return printable(text) + '\n';
}

constexpr std::string_view spared_text = "this would refuse the job";

bool is_spared(const Judged& judged) {
    return judged.would_refuse && judged.severity != Severity::error;
}

// A user can do nothing about the site's fault, so while it stops no job it gets no more than a clause.
bool is_only_a_clause(const Judged& judged) {
    return judged.severity == Severity::note ||
           (judged.severity == Severity::warning && judged.finding.culprit == Culprit::site &&
            (judged.would_refuse || !judged.finding.doubt.empty()));
}

std::string title(const Judged& judged) {
    return fmt::format("{}[{}]: {}", severity_name(judged.severity), judged.finding.id,
                       judged.finding.summary);
}

std::string fix_text(const Fix& fix) {
    const std::string remark = fix.remark.empty() && fix.verified ? "checked" : fix.remark;
    return remark.empty() ? fix.action.command : fmt::format("{}  ({})", fix.action.command, remark);
}

std::string with_tilde(const std::string& value, const std::string& home) {
    return home.size() > 1 && value.starts_with(home + '/') ? '~' + value.substr(home.size()) : value;
}

std::string override_option(const Finding& finding, const Setting& setting) {
    return check_of(finding).way_around == WayAround::warn_mode ? setting.warn_option
                                                                : setting.skip_option + finding.id;
}

std::string details(const Judged& judged, const Setting& setting) {
    const Finding& finding = judged.finding;
    std::vector<Evidence> rows;
    for (const auto& [key, value] : finding.evidence) {
        rows.push_back({replace_all(key, "_", " "), with_tilde(value, setting.home)});
    }
    for (const Fix& fix : finding.fixes) {
        rows.push_back({&fix == finding.fixes.data() ? "fix" : "or", fix_text(fix)});
    }
    if (finding.fixes.empty() && judged.would_refuse && finding.culprit == Culprit::job) {
        rows.push_back({"fix", "none is known"});
    }
    std::size_t width = 0;
    for (const Evidence& row : rows) {
        width = std::max(width, row.key.size() + 1);
    }
    std::string text = line(title(judged));
    for (const auto& [label, value] : rows) {
        text += line(fmt::format("  {}{}{}", label, std::string(width - label.size(), ' '), value));
    }
    if (judged.severity == Severity::error && check_of(finding).way_around != WayAround::none &&
        !setting.skip_option.empty()) {
        text += line("  To run anyway: " + override_option(finding, setting));
    }
    if (is_spared(judged)) {
        text += line(fmt::format("  In enforce mode, {}.", spared_text));
    }
    return judged.severity == Severity::note ? text : text + line("  More: torch-env explain " + finding.id);
}

std::string headline(const Verdict& verdict, const Setting& setting) {
    const std::string place = setting.node.empty() ? "" : " on " + setting.node;
    const char* state = verdict.has(Severity::error)     ? " cannot start"
                        : verdict.has(Severity::warning) ? " may fail"
                                                         : " may run";
    return fmt::format("torch-env: {}{}{}", setting.subject, state, place);
}

std::string help_desk_line(const Verdict& verdict, const Setting& setting) {
    return verdict.has(Severity::error) && !setting.help_desk.empty() ? line(setting.help_desk) : "";
}

std::string gap_text(const NotChecked& gap) {
    return fmt::format("not checked: {}: {}", gap.what, gap.reason);
}

std::string clause_of(const Judged& judged) {
    if (judged.severity == Severity::note) {
        return judged.finding.summary;
    }
    Strings values;
    for (const Evidence& evidence : judged.finding.evidence) {
        values.push_back(evidence.value);
    }
    return fmt::format("{} ({}){}", title(judged), join(values, "; "),
                       is_spared(judged) ? fmt::format("; in enforce mode, {}", spared_text) : "");
}

// The modules, the notes and our own failures share one line.
std::string status_line(const Verdict& verdict, const Setting& setting) {
    Strings clauses;
    if (!setting.loaded.empty()) {
        clauses.push_back("loaded " + join(setting.loaded, " "));
    }
    for (const Judged& judged : verdict.findings) {
        if (is_only_a_clause(judged)) {
            clauses.push_back(clause_of(judged));
        }
    }
    for (const NotChecked& gap : verdict.not_checked) {
        if (!gap.expected) {
            clauses.push_back(gap_text(gap));
        }
    }
    const std::string profile = setting.profile.empty() ? "" : setting.profile + ": ";
    return clauses.empty() ? "" : line(fmt::format("torch-env: {}{}", profile, join(clauses, "; ")));
}

}  // namespace

std::string job_report(const Verdict& verdict, const Setting& setting) {
    std::string problems;
    for (const Judged& judged : verdict.findings) {
        problems += is_only_a_clause(judged) ? "" : details(judged, setting);
    }
    return status_line(verdict, setting) +
           (problems.empty() ? "" : line(headline(verdict, setting)) + problems) +
           help_desk_line(verdict, setting);
}

std::string brief_report(const Verdict& verdict, const Setting& setting) {
    if (verdict.findings.empty() || verdict.findings.front().severity == Severity::note) {
        return status_line({{}, verdict.not_checked}, {});
    }
    const Judged& gravest = verdict.findings.front();
    const std::vector<Fix>& fixes = gravest.finding.fixes;
    return line(fmt::format("{}: {}", headline(verdict, setting), title(gravest))) +
           line(
               fmt::format("  {}{}{}more: torch-env explain {}",
                           fixes.empty() ? "" : fmt::format("fix: {}; ", fix_text(fixes.front())),
                           gravest.severity == Severity::error
                               ? fmt::format("to run anyway: {}; ", override_option(gravest.finding, setting))
                               : "",
                           is_spared(gravest) ? fmt::format("in enforce mode, {}; ", spared_text) : "",
                           gravest.finding.id)) +
           help_desk_line(verdict, setting);
}

std::string finding_text(const Finding& finding) {
    return details({finding, Severity::error}, {.skip_option = ""});
}

std::string full_report(const Verdict& verdict, const Setting& setting) {
    std::string text = status_line({}, setting) + line(headline(verdict, setting));
    for (const Judged& judged : verdict.findings) {
        text += details(judged, setting);
    }
    for (const NotChecked& gap : verdict.not_checked) {
        text += line(gap_text(gap));
    }
    return text + help_desk_line(verdict, setting);
}

}  // namespace torch_env::report
