#include "launch/torch_dist.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "core/files.hpp"
#include "job/command_text.hpp"
#include "job/setup.hpp"
#include "node/port.hpp"
#include "node/visibility.hpp"
#include "slurm/node_config.hpp"
#include "slurm/rendezvous.hpp"
#include "wire/protocol.hpp"

namespace torch_env::launch {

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

// Of a shell's text, roughly: quotes and line ends part words too.
Strings words_of(std::string text) {
    std::ranges::replace_if(
        text, [](char letter) { return contains("\r\n\t\"';\\)", std::string_view(&letter, 1)); }, ' ');
    return split(text, ' ');
}

// The command's words and scripts, and the Python files that those name or import. A step's shell script is
// not followed, so this is all that is known of it.
std::string text_of_program(const Job& job) {
    constexpr std::size_t most_files = 16;
    std::string text = command_text(job.request);
    Strings files = job.own_interpreter() != nullptr ? job.own_interpreter()->script.files : Strings{};
    for (const std::string& word : words_of(job.program.kind == program::Kind::python ? "" : text)) {
        if (word.ends_with(".py") && files.size() < most_files) {
            files.push_back(join_path(job.program.directory, word));
        }
    }
    for (const std::string& file : files) {
        text += '\n' + plain_text(file, std::size_t{1} << 20U);
    }
    return text;
}

void describe_worker(const Job& job, long devices, int own_device, Environment& environment) {
    const slurm::Task& task = job.request.task;
    // To Lightning and to transformers, LOCAL_RANK says that each device already has its process.
    const std::string text = task.local_tasks == 1 ? text_of_program(job) : "";
    const bool has_lightning = contains(text, "import lightning") || contains(text, "from lightning") ||
                               contains(text, "pytorch_lightning");
    const bool takes_all_devices = task.tasks == 1 && devices > 1 && contains(text, "transformers");
    set_unless_set(environment, "NODE_RANK", std::to_string(task.node_rank));
    if (!has_lightning || contains(text, "init_process_group")) {
        set_unless_set(environment, "RANK", std::to_string(task.rank));
        set_unless_set(environment, "WORLD_SIZE", std::to_string(task.tasks));
    }
    if ((!has_lightning && !takes_all_devices) || contains(text, "LOCAL_RANK")) {
        set_unless_set(environment, "LOCAL_RANK",
                       std::to_string(devices == 0 ? task.local_rank : own_device));
        set_unless_set(environment, "LOCAL_WORLD_SIZE", std::to_string(task.local_tasks));
    }
}

// Every torchrun numbers its workers from 0, so those that see the same devices must each be left their own.
// Gives how many the task then has, or 0 if that is not known.
long share_out_devices(const Job& job, long devices, int own_device, Environment& environment) {
    const slurm::Task& task = job.request.task;
    if (task.local_tasks == 1 || devices < task.gpus_on_node) {
        return devices;
    }
    const long share = devices / task.local_tasks;
    Strings filters = node::filters_of(job.stack(), environment);
    std::erase_if(filters, [&environment](const std::string& name) { return !environment.has(name); });
    const Strings all = split(filters.empty() ? "" : environment.get(filters.back()), ',');
    const std::optional<program::Launcher>& launcher = job.program.launcher;
    if (share == 0 || std::ssize(all) != devices || !launcher || launcher->name != "torchrun" ||
        launcher->workers_per_node > share || contains(text_of_program(job), "SLURM_LOCALID")) {
        return 0;
    }
    const auto first = all.begin() + (devices == task.local_tasks ? own_device : task.local_rank * share);
    environment.set(filters.back(), join({first, first + share}, ","));
    return share;
}

// Whether the command has settled on other nodes than the step's tasks, and would wait for ever with ours.
bool counts_nodes_itself(const Job& job) {
    const program::Program& program = job.program;
    if (!program.launcher) {
        const std::string text = join(words_of(replace_all(command_text(job.request), "=", " ")), " ") + ' ';
        return contains(text, "--standalone") || contains(text, "--nnodes 1 ");
    }
    const auto& options = program.launcher->options;
    return options.contains("standalone") || std::ranges::any_of(options, [&job](const auto& option) {
               return is_one_of(option.first, "nnodes num-machines") && parse_integer(option.second) == 1 &&
                      job.request.task.tasks > 1;
           });
}

// torchrun takes PET_X as the default of --x, so its command line still wins. To it, each task is a node.
void describe_launcher(const Job& job, long devices, int own_device, Environment& environment) {
    const slurm::Task& task = job.request.task;
    set_unless_set(environment, "PET_NNODES", std::to_string(task.tasks));
    set_unless_set(environment, "PET_NODE_RANK", std::to_string(task.rank));
    set_unless_set(environment, "PET_MASTER_ADDR", environment.get("MASTER_ADDR"));
    set_unless_set(environment, "PET_MASTER_PORT", environment.get("MASTER_PORT"));
    // That backend reads only its endpoint.
    if (has_option(job.program, "rdzv-backend") &&
        job.program.launcher->options.at("rdzv-backend") == "c10d") {
        set_unless_set(environment, "PET_RDZV_ENDPOINT",
                       fmt::format("{}:{}", environment.get("MASTER_ADDR"), environment.get("MASTER_PORT")));
    }
    if (const long own = share_out_devices(job, devices, own_device, environment); own > 0) {
        set_unless_set(environment, "PET_NPROC_PER_NODE", std::to_string(own));
    }
}

// Slurm's own daemons reach the node at its NodeAddr, wherever its name leads.
std::string address_of(const Job& job, const std::string& node, Findings& findings) {
    const Result<std::string> named = profile::master_address(job.lua(), node, job.request.task.partition);
    if (!named) {
        findings.add(site_mistake(named.error().message));
    }
    const std::string configured =
        named.value_or(node) == node
            ? slurm::configured_address(slurm::find_slurm_conf(job.request.environment), node)
            : "";
    return configured.empty() ? named.value_or(node) : configured;
}

bool meets_at_our_address(const Job& job, const Environment& before, const Environment& environment) {
    if (job.program.launcher) {
        return !has_option(job.program, "rdzv-endpoint") && !before.has("PET_RDZV_ENDPOINT") &&
               environment.has("PET_RDZV_ENDPOINT");
    }
    const std::string text = command_text(job.request);
    return contains(text, "c10d") && contains(text, "MASTER_ADDR") && !contains(text, "MASTER_ADDR=");
}

// So that sbatch, run by this task, can take them out again.
void note_own_variables(const Environment& before, Environment& environment) {
    Strings entries;
    for (const auto& [name, value] : before.changes_to(environment)) {
        if (!before.has(name)) {
            entries.push_back(fmt::format("{}={}", name, value.value_or("")));
        }
    }
    environment.set(protocol::own_ranks_variable, join(entries, " "));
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

Findings set_up_distributed(const Job& job, long devices, int own_device, Environment& environment) {
    const slurm::Task& task = job.request.task;
    const program::Program& program = job.program;
    if (task.step != slurm::Step::srun) {
        return {};
    }
    Findings findings;
    if (job.request.distributed) {
        const slurm::Rendezvous meeting = slurm::rendezvous_of_step(environment);
        const Environment before = environment;
        if (task.rank == 0 && task.node != meeting.node && environment.get("MASTER_ADDR").empty()) {
            findings.add(master_elsewhere(meeting.node, task.node));
        }
        set_unless_set(environment, "MASTER_ADDR", address_of(job, meeting.node, findings));
        set_unless_set(environment, "MASTER_PORT", std::to_string(meeting.port));
        // A script may start either.
        if (!program.launcher) {
            describe_worker(job, devices, own_device, environment);
        }
        if ((program.launcher || program.kind != program::Kind::python) && !counts_nodes_itself(job)) {
            describe_launcher(job, devices, own_device, environment);
        }
        // c10d opens its store only where the endpoint is the host's own name, which ours need not be.
        if (task.rank == 0 && !before.has("MASTER_ADDR") && environment.get("MASTER_ADDR") != meeting.node &&
            environment.has("PET_MASTER_ADDR") && meets_at_our_address(job, before, environment)) {
            set_unless_set(environment, "PET_RDZV_CONF", "is_host=1");
        }
        note_own_variables(before, environment);
    }
    const long port = rendezvous_port(program, program.environment(environment), job.request.distributed);
    if (task.rank == 0 && port > 0 && node::port_is_taken(port)) {
        findings.add(port_in_use(port, program.launcher.has_value()));
    }
    return findings;
}

}  // namespace torch_env::launch
