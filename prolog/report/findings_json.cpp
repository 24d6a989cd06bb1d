#include "report/findings_json.hpp"

#include <nlohmann/json.hpp>

namespace torch_env {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evidence, key, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cause, kind, package, needs, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Action, command, kind, names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fix, action, verified, remark)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, id, basis, summary, evidence, fixes, culprit, cause, doubt,
                                   real_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NotChecked, what, reason, expected)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, found, not_checked)

namespace report {

Json findings_notice(const Findings& findings) {
    return findings;
}

Findings findings_from(const Json& notice) {
    return notice;
}

}  // namespace report
}  // namespace torch_env
