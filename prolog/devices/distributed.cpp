#include "devices/distributed.hpp"

#include "devices/rendezvous.hpp"
#include "job/setup.hpp"
#include "node/port.hpp"
#include "slurm/rendezvous.hpp"

namespace torch_env::devices {
namespace {

void set_unless_set(Environment& environment, std::string_view name, const std::string& value) {
    if (environment.get(name).empty()) {
        environment.set(name, value);
    }
}

bool has_option(const program::Program& program, const char* option) {
    return program.launcher && program.launcher->options.contains(option);
}

void describe_worker(Environment& environment, const slurm::Task& task, const DeviceOutcome& devices) {
    const bool has_devices = devices.visible_devices.value_or(0) > 0;
    set_unless_set(environment, "RANK", std::to_string(task.rank));
    set_unless_set(environment, "WORLD_SIZE", std::to_string(task.tasks));
    set_unless_set(environment, "LOCAL_RANK",
                   std::to_string(has_devices ? devices.device_index : task.local_rank));
    set_unless_set(environment, "LOCAL_WORLD_SIZE", std::to_string(task.local_tasks));
}

// torchrun takes PET_X as the default of --x, so its command line still wins. To it, each task is a node.
void describe_launcher(Environment& environment, const slurm::Task& task, const DeviceOutcome& devices) {
    set_unless_set(environment, "PET_NNODES", std::to_string(task.tasks));
    set_unless_set(environment, "PET_NODE_RANK", std::to_string(task.rank));
    set_unless_set(environment, "PET_MASTER_ADDR", environment.get("MASTER_ADDR"));
    set_unless_set(environment, "PET_MASTER_PORT", environment.get("MASTER_PORT"));
    if (task.local_tasks == 1 && devices.visible_devices.value_or(0) > 0) {
        set_unless_set(environment, "PET_NPROC_PER_NODE",
                       std::to_string(devices.visible_devices.value_or(0)));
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
