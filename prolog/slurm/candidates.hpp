// The nodes that a job could be given. Where an option is beyond us there are too many, never too few.
#pragma once

#include <vector>

#include "slurm/controller.hpp"
#include "slurm/request.hpp"

namespace torch_env::slurm {

// By partition, constraint, GRES, node list and exclusions. No group is empty.
std::vector<NodeGroup> candidates(std::vector<NodeGroup> all, const Options& job);

// The options, any one of which keeps a job off `failing` and leaves it other nodes among `groups`.
Strings ways_to_avoid(const Strings& failing, const std::vector<NodeGroup>& groups, const Options& job);

}  // namespace torch_env::slurm
