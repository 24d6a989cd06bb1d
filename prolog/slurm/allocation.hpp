// Which devices of a generic GRES a job holds. Slurm puts that in no variable, so the controller is asked.
#pragma once

#include <string_view>
#include <vector>

#include "core/result.hpp"
#include "slurm/task.hpp"
#include "wire/deadline.hpp"

namespace torch_env::slurm {

// The job's on the task's node, ascending, as indexes into the node's GRES of that name.
Result<std::vector<int>> ask_gres_indexes(const Task& task, std::string_view gres, Deadline deadline);

// The same from what `scontrol --details show job` prints.
Result<std::vector<int>> parse_gres_indexes(std::string_view details, std::string_view node,
                                            std::string_view gres);

}  // namespace torch_env::slurm
