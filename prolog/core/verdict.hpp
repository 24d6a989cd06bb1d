// The one place where findings are weighed.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/check.hpp"
#include "core/text.hpp"
#include "wire/exit_code.hpp"
#include "wire/settings.hpp"

namespace torch_env {

enum class Severity { note, warning, error };

// A site's own, by id or group; no value turns the check off.
using Severities = std::map<std::string, std::optional<Severity>, std::less<>>;

struct Policy {
    Mode mode = Mode::enforce;
    Strings skips;                                       // ids and groups
    std::map<std::string, std::string> reasons_to_skip;  // where it is not the user's request
    bool interactive = false;                            // a person is there to read a warning
    bool with_advice = false;
    Severities severities;
    bool needs_proof = false;  // the job has declared nothing, so only its own certain failure refuses it

    bool skips_check(std::string_view id) const;
};

std::string_view severity_name(Severity severity);

// None: the finding is not reported.
std::optional<Severity> severity_of(const Finding& finding, const Policy& policy);

// Whether it refuses the job, or would under `enforce`.
bool would_refuse(const Finding& finding, Policy policy);

struct Judged {
    Finding finding;
    Severity severity = Severity::note;
    bool would_refuse = false;  // it does, or would under `enforce`
};

struct Verdict {
    std::vector<Judged> findings;  // the gravest first
    std::vector<NotChecked> not_checked;

    bool has(Severity severity) const;
    int exit_code() const;
};

Verdict decide(const Findings& findings, const Policy& policy);

}  // namespace torch_env
