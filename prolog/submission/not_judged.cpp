#include "submission/not_judged.hpp"

#include "core/files.hpp"

namespace torch_env::submission {

NotChecked to_be_told(std::string what, const program::Place& place, const std::string& why,
                      std::string_view remedy) {
    // The file's folder may have come from a variable.
    const std::string line = place.line == 0      ? ""
                             : place.file.empty() ? fmt::format("line {} of the job script: ", place.line)
                                                  : fmt::format("{}:{}: ", file_name(place.file), place.line);
    return {std::move(what),
            fmt::format("{}{}{}{}", line, why, remedy.empty() ? "" : "; to have it checked, ", remedy),
            false};
}

void tell_only_one(Findings& findings, const Policy& policy) {
    bool is_told = std::ranges::any_of(findings.found, [&](const Finding& finding) {
        return severity_of(finding, policy) == Severity::error;
    });
    for (NotChecked& gap : findings.not_checked) {
        gap.expected = gap.expected || is_told || policy.skips_check(gap.what);
        is_told = is_told || !gap.expected;
    }
}

}  // namespace torch_env::submission
