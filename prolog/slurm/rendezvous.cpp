#include "slurm/rendezvous.hpp"

#include "slurm/host_list.hpp"

namespace torch_env::slurm {
namespace {

// Below torchrun's default of 29500, and below the ports that Linux hands to outgoing connections.
constexpr long first_port = 20000;
constexpr long ports = 9001;
// Steps that run side by side in one job need ports of their own.
constexpr long ports_per_job = 16;

}  // namespace

Rendezvous rendezvous_of_step(const Environment& environment) {
    const auto number = [&environment](const char* name) {
        return parse_integer(environment.get(name)).value_or(0) % ports;
    };
    return {first_host(environment.get("SLURM_STEP_NODELIST")),
            first_port + (number("SLURM_JOB_ID") * ports_per_job + number("SLURM_STEP_ID")) % ports};
}

Rendezvous rendezvous_of_preflight(const Environment& environment, long offset) {
    Rendezvous meeting = rendezvous_of_step(environment);
    meeting.port = first_port - ports + (meeting.port + offset) % ports;
    return meeting;
}

}  // namespace torch_env::slurm
