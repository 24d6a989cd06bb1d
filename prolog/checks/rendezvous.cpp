#include "checks/rendezvous.hpp"

#include "core/text.hpp"

namespace torch_env::checks {

// Only a suspicion: the listener may be gone in a moment, or be this job's own store.
Finding port_in_use(long port, bool for_launcher) {
    return {
        "dist.port-in-use",
        Basis::suspicion,
        concat("port ", port, ", where rank 0 will wait for the others, is already in use on this node"),
        {{"port", concat(port)}},
        {for_launcher ? Fix{"srun --torch-dist ...", false, "and give the launcher no port; or name another"}
                      : Fix{"export MASTER_PORT=$((20000 + RANDOM % 9000))", false, "before srun"}}};
}

}  // namespace torch_env::checks
