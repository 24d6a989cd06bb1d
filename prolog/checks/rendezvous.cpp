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

Finding master_elsewhere(const std::string& first_node, const std::string& node_of_rank_0) {
    return {
        "dist.master",
        Basis::suspicion,
        concat("rank 0 runs on ", node_of_rank_0, ", and the other ranks will look for it on ", first_node),
        {},
        {{"export MASTER_ADDR=" + shell_quote(node_of_rank_0)}}};
}

}  // namespace torch_env::checks
