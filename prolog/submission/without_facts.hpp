// The verdict before the queue where nothing is known of the nodes, and the submit host stands in for them.
#pragma once

#include "submission/submitted.hpp"

namespace torch_env::submission {

// Only what rests on the user's own files can be grave. `here` is as for evaluate_before_queue.
Findings evaluate_without_facts(const Job& here, const Submitted& submitted);

}  // namespace torch_env::submission
