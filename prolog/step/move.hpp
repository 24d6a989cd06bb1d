// Moves a batch job off a node that is at fault. The job's marks are the record of its moves.
#pragma once

#include "core/verdict.hpp"
#include "job/request.hpp"

namespace torch_env::step {

// The id of the finding that another node would cure. Empty if there is none, or the job has faults of its
// own.
std::string reason_to_move(const Verdict& verdict);

// Requeues the job with this node excluded, if it may be, and gives the line that tells the user.
std::string move_job(const Request& request, const std::string& reason);

inline constexpr std::string_view was_moved = "this job was moved off ";

// A line for a job that has been moved here, since Slurm empties its output when it starts again. Unless it
// `may_move_on`, its moves need no more counting.
std::string earlier_moves(const Request& request, bool may_move_on);

}  // namespace torch_env::step
