// What the checks say. How much it weighs is decided in core/verdict.hpp alone.
#pragma once

#include <string>
#include <vector>

namespace torch_env {

enum class Basis {
    proof,      // the job cannot work
    policy,     // the job contradicts what its profile declares
    suspicion,  // the job may fail
    note,       // something we did that the user should know of
    advice,     // true of a sound job on every run, so shown by `torch-env check` only
};

enum class Culprit { job, node, site };

struct Evidence {
    std::string key;  // snake_case: a JSON key, and with spaces a label in the report
    std::string value;
};

struct Fix {
    std::string command;
    bool verified = false;  // we tried it, on the model or for real
    std::string remark;     // shown in brackets after the command
};

struct Finding {
    std::string id;  // group.name, explained in docs/checks/GROUP.md
    Basis basis = Basis::suspicion;
    std::string summary;  // one line, with no full stop
    std::vector<Evidence> evidence;
    std::vector<Fix> fixes;
    Culprit culprit = Culprit::job;
};

struct NotChecked {
    std::string what;  // an id or a group
    std::string reason;
    bool expected = true;  // false when a check of ours broke or ran out of time: a job then hears of it
};

struct Findings {
    std::vector<Finding> found;
    std::vector<NotChecked> not_checked;

    void add(Finding finding) { found.push_back(std::move(finding)); }
    void add(const Findings& more) {
        found.insert(found.end(), more.found.begin(), more.found.end());
        not_checked.insert(not_checked.end(), more.not_checked.begin(), more.not_checked.end());
    }
};

}  // namespace torch_env
