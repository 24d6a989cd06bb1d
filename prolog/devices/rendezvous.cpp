#include "devices/rendezvous.hpp"

#include "core/check.hpp"
#include "core/text.hpp"

namespace torch_env::devices {

const Check dist_port_in_use({
    .id = "dist.port-in-use",
    .needs = Needs::task,
    .text = R"(
Something on the first node already listens on the port where rank 0 will wait for the other ranks, so PyTorch will
probably fail with `Address already in use`. The usual cause is two jobs on one node that both use torchrun's
default of 29500. It is only a warning, since the port may be free again in a moment.

Let `--torch-dist` pick a port for the step, or give a port of your own. On a single node, `torchrun --standalone`
picks a free one.)",
});

const Check dist_master({
    .id = "dist.master",
    .needs = Needs::task,
    .text = R"(
`--torch-dist` sets `MASTER_ADDR` to the step's first node, but `--distribution=arbitrary` has put rank 0 on another.
Slurm does not tell the other nodes which, so they will wait at the wrong address. Set `MASTER_ADDR` yourself.)",
});

// Only a suspicion: the listener may be gone in a moment, or be this job's own store.
Finding port_in_use(long port, bool for_launcher) {
    return {
        dist_port_in_use,
        Basis::suspicion,
        fmt::format("port {}, where rank 0 will wait for the others, is already in use on this node", port),
        {{"port", std::to_string(port)}},
        {for_launcher ? Fix{"srun --torch-dist ...", false, "and give the launcher no port; or name another"}
                      : Fix{"export MASTER_PORT=$((20000 + RANDOM % 9000))", false, "before srun"}}};
}

Finding master_elsewhere(const std::string& first_node, const std::string& node_of_rank_0) {
    return {dist_master,
            Basis::suspicion,
            fmt::format("rank 0 runs on {}, and the other ranks will look for it on {}", node_of_rank_0,
                        first_node),
            {},
            {{"export MASTER_ADDR=" + shell_quote(node_of_rank_0)}}};
}

}  // namespace torch_env::devices
