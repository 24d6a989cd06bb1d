// --torch-dist: the variables by which torch.distributed and torchrun find their peers.
#include "devices/devices.hpp"
#include "job/setup.hpp"
#include "node/port.hpp"
#include "slurm/rendezvous.hpp"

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

namespace {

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

void set_unless_set(Environment& environment, std::string_view name, const std::string& value) {
    if (environment.get(name).empty()) {
        environment.set(name, value);
    }
}

bool has_option(const program::Program& program, const char* option) {
    return program.launcher && program.launcher->options.contains(option);
}

void describe_worker(Environment& environment, const slurm::Task& task, const DeviceOutcome& devices) {
    set_unless_set(environment, "RANK", std::to_string(task.rank));
    set_unless_set(environment, "WORLD_SIZE", std::to_string(task.tasks));
    set_unless_set(environment, "LOCAL_RANK",
                   std::to_string(devices.visible_devices.empty() ? task.local_rank : devices.device_index));
    set_unless_set(environment, "LOCAL_WORLD_SIZE", std::to_string(task.local_tasks));
}

// torchrun takes PET_X as the default of --x, so its command line still wins. To it, each task is a node.
void describe_launcher(Environment& environment, const slurm::Task& task, const DeviceOutcome& devices) {
    set_unless_set(environment, "PET_NNODES", std::to_string(task.tasks));
    set_unless_set(environment, "PET_NODE_RANK", std::to_string(task.rank));
    set_unless_set(environment, "PET_MASTER_ADDR", environment.get("MASTER_ADDR"));
    set_unless_set(environment, "PET_MASTER_PORT", environment.get("MASTER_PORT"));
    if (task.local_tasks == 1 && !devices.visible_devices.empty()) {
        set_unless_set(environment, "PET_NPROC_PER_NODE", std::to_string(devices.visible_devices.size()));
    }
}

// The port that rank 0 will listen on, where that can be told. 0 asks for any free one.
long rendezvous_port(const program::Program& program, const Environment& environment, bool distributed) {
    if (has_option(program, "standalone")) {
        return 0;
    }
    if (program.launcher && program.launcher->port) {
        return *program.launcher->port;
    }
    if (program.launcher && program.launcher->default_port > 0) {
        return has_option(program, "rdzv-backend")
                   ? 0
                   : parse_integer(
                         environment.get(fmt::format("{}MASTER_PORT", program.launcher->variable_prefix)))
                         .value_or(program.launcher->default_port);
    }
    return distributed ? parse_integer(environment.get("MASTER_PORT")).value_or(0) : 0;
}

}  // namespace

Findings set_up_distributed(const Job& job, const DeviceOutcome& devices, Environment& environment) {
    const slurm::Task& task = job.request.task;
    const program::Program& program = job.program;
    if (task.step != slurm::Step::srun) {
        return {};
    }
    Findings findings;
    if (job.request.distributed) {
        const slurm::Rendezvous meeting = slurm::rendezvous_of_step(environment);
        const Result<std::string> address = profile::master_address(job.lua(), meeting.node, task.partition);
        if (!address) {
            findings.add(site_mistake(address.error().message));
        }
        if (task.rank == 0 && task.node != meeting.node && environment.get("MASTER_ADDR").empty()) {
            findings.add(master_elsewhere(meeting.node, task.node));
        }
        set_unless_set(environment, "MASTER_ADDR", address.value_or(meeting.node));
        set_unless_set(environment, "MASTER_PORT", std::to_string(meeting.port));
        // A script may start either.
        if (!program.launcher) {
            describe_worker(environment, task, devices);
        }
        if ((program.launcher || program.kind != program::Kind::python) &&
            !has_option(program, "standalone")) {
            describe_launcher(environment, task, devices);
        }
    }
    const long port = rendezvous_port(program, program.environment(environment), job.request.distributed);
    if (task.rank == 0 && port > 0 && node::port_is_taken(port)) {
        findings.add(port_in_use(port, program.launcher.has_value()));
    }
    return findings;
}

}  // namespace torch_env::devices
