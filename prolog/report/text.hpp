// A verdict as people read it.
#pragma once

#include <string>

#include "core/verdict.hpp"

namespace torch_env::report {

struct Setting {
    std::string subject;  // "job 4711", "this command"
    std::string node;     // empty where it does not matter
    std::string home;     // shown as ~ in evidence
    std::string skip_option = "--torch-skip=";
    std::string warn_option = "--torch-check=warn";
    std::string profile;
    Strings loaded;         // the modules that were just loaded for it
    std::string help_desk;  // the site's last word on a refusal
};

// For a job: at most one line unless something is wrong.
std::string job_report(const Verdict& verdict, const Setting& setting);

// Two lines at most, for every node of a step but the first.
std::string brief_report(const Verdict& verdict, const Setting& setting);

// One error by itself, where there is no job to speak of.
std::string finding_text(const Finding& finding);

// For `torch-env check`: everything, including what was not checked.
std::string full_report(const Verdict& verdict, const Setting& setting);

}  // namespace torch_env::report
