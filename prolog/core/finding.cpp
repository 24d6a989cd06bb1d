#include "core/finding.hpp"

#include <algorithm>

namespace torch_env {

Action after(const std::string& command, Action action) {
    action.command.insert(0, command + " && ");
    return action;
}

void Finding::cast_doubt(const std::string& why) {
    if (!is_fault()) {
        return;
    }
    basis = Basis::suspicion;
    if (doubt.empty()) {
        doubt = why;
        evidence.push_back({"not_certain", why});
    }
}

void Finding::confirm(const std::string& error) {
    real_error = error;
    evidence.push_back({"python_says", error});
}

void Findings::add(Finding finding) {
    found.push_back(std::move(finding));
}

void Findings::add(const Findings& more) {
    found.insert(found.end(), more.found.begin(), more.found.end());
    not_checked.insert(not_checked.end(), more.not_checked.begin(), more.not_checked.end());
}

bool Findings::has_grave() const {
    return std::ranges::any_of(found, &Finding::is_grave);
}

}  // namespace torch_env
