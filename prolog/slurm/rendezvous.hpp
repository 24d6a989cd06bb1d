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
// On a port that no step's own rendezvous has: a rank may start its program while another is still here.
Rendezvous rendezvous_of_preflight(const Environment& environment, long offset);

}  // namespace torch_env::slurm
