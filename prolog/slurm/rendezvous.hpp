// Where the ranks of a step can meet. Every node works out the same answer without asking another.
#pragma once

#include <string>
#include <string_view>

#include "core/environment.hpp"

namespace torch_env::slurm {

struct Rendezvous {
    std::string node;  // the first, which runs rank 0 under every distribution but `arbitrary`
    long port = 0;
};

Rendezvous rendezvous_of_step(const Environment& environment);

// "gpu[07-09,12],cpu1" gives gpu07.
std::string first_host(std::string_view hostlist);

}  // namespace torch_env::slurm
