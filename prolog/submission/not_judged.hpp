// Before the queue, silence means that the job's Python was judged. This is the one line for when it was not.
#pragma once

#include "job/job.hpp"
#include "submission/submitted.hpp"

namespace torch_env::submission {

// A gap that the submitter hears of. `remedy` says how to make the job checkable, if there is a way.
NotChecked to_be_told(std::string what, const program::Place& place, const std::string& why,
                      std::string_view remedy);

// For a fault that this host shows, and that the nodes may not have.
NotChecked unconfirmed(const Finding& finding, const Job& command, const std::string& doubt);
// The node will try again, so the submitter hears only of those that leave the command unjudged.
std::vector<NotChecked> gaps_of(const Job& command, std::vector<NotChecked> gaps);
NotChecked python_not_judged(const Job& command, const std::string& why);
NotChecked python_not_started(const Job& command);
// For a job that is neither a Python command nor a script that was read.
NotChecked not_examined(const Job& job, const Submitted& submitted, bool is_hidden);

// nested::combine_commands, with such a gap for what it leaves unjudged. `doubt` is why a node may read the
// script to another effect, if it may.
Findings combine_for_submitter(const Job& job, const std::vector<Findings>& of_each,
                               const std::string& doubt);

// Leaves the first such gap to be heard, and none beside a refusal.
void tell_only_one(Findings& findings, const Policy& policy);

}  // namespace torch_env::submission
