// Where the ranks of a step can meet. Every node works out the same answer without asking another.
#pragma once

#include <string>

#include "core/environment.hpp"

namespace torch_env::slurm {

struct Rendezvous {
    std::string node;  // the first, which runs rank 0 under every distribution but `arbitrary`
    long port = 0;
};

Rendezvous rendezvous_of_step(const Environment& environment);

}  // namespace torch_env::slurm
