#include "install/target_nodes.hpp"

#include <algorithm>
#include <set>

#include "facts/store.hpp"
#include "node/inventory.hpp"
#include "node/vendor.hpp"
#include "slurm/controller.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::install {
namespace {

TargetNode target_of(const Job& job, const loader::Host& host, const node::Inventory& inventory) {
    TargetNode target{loader::machine_name(host.machine), host.glibc, inventory.driver.version};
    for (const node::Accelerator& device : inventory.devices) {
        target.gpus.push_back(device.architecture);
    }
    if (node::Devices on_bus = node::in_bus_order(inventory);
        inventory.vendor().look_up_architectures(job.lua(), on_bus)) {
        for (const node::Accelerator& device : on_bus) {
            target.gpus.push_back(device.architecture);
        }
    }
    std::erase(target.gpus, "");
    return target;
}

TargetNodes machine_at_hand(const Job& job, Stack stack) {
    const node::Source source = job.machine->source;
    const auto topology = stack == Stack::cpu ? failure(Error{}) : node::load_topology(source);
    return {job.request.source.is_this_machine() ? "this machine" : "the node described",
            {target_of(job, job.system().host(),
                       topology ? node::find_accelerators(*topology, source).of(stack) : node::Inventory{})}};
}

// ErrorKind::invalid means that the controller answered, and has no such partition.
Result<std::set<std::string>> nodes_of_partition(const Request& request) {
    const auto groups =
        slurm::Controller(request.environment, request.deadline.capped(std::chrono::seconds(20)))
            .node_groups();
    if (!groups) {
        return failure(ErrorKind::other, groups.error().message);
    }
    std::set<std::string> nodes;
    for (const std::string& name : split(request.task.partition, ',')) {
        if (std::ranges::count(*groups, name, &slurm::NodeGroup::partition) == 0) {
            return failure(ErrorKind::invalid, "there is no partition '{}'", name);
        }
        for (const slurm::NodeGroup& group : *groups) {
            if (group.partition == name) {
                nodes.insert(group.nodes.begin(), group.nodes.end());
            }
        }
    }
    return nodes;
}

// What the stored facts say of some nodes.
struct KnownNodes {
    std::vector<TargetNode> equipped;  // the kinds that have the stack's accelerators
    std::vector<TargetNode> others;
    Strings without_facts;

    const std::vector<TargetNode>& best() const { return equipped.empty() ? others : equipped; }
};

// No names: every node that has facts.
KnownNodes known_nodes(const Job& job, Stack stack, std::optional<std::set<std::string>> names) {
    const std::string folder = job.site() ? job.site()->node_facts : "";
    facts::Store store(folder);
    const auto entries = folder.empty() ? decltype(store.entries()){} : store.entries();
    if (!names) {
        names.emplace();
        for (const auto& entry : entries) {
            names->insert(entry.first);
        }
    }
    KnownNodes known;
    std::set<std::string> seen;
    for (const std::string& name : *names) {
        const auto entry = entries.find(name);
        if (entry == entries.end() || !store.kind(entry->second.kind)) {
            known.without_facts.push_back(name);
        } else if (seen.insert(entry->second.kind).second) {
            const facts::Kind& kind = *store.kind(entry->second.kind);
            const node::Inventory inventory =
                stack == Stack::cpu ? node::Inventory{} : kind.accelerators.of(stack);
            (inventory.empty() ? known.others : known.equipped)
                .push_back(target_of(job, kind.system->host, inventory));
        }
    }
    return known;
}

Result<TargetNodes> named_partition(const Job& job, Stack stack) {
    const std::string origin = "partition " + job.request.task.partition;
    const auto names = nodes_of_partition(job.request);
    if (!names && names.error().kind == ErrorKind::invalid) {
        return failure(names.error());
    }
    const KnownNodes known = names ? known_nodes(job, stack, *names) : KnownNodes{};
    if (known.best().empty()) {
        TargetNodes here = machine_at_hand(job, stack);
        here.doubt = fmt::format("the nodes of {} are taken to be like this machine: {}", origin,
                                 names ? "the site has no facts of them" : names.error().message);
        return here;
    }
    return TargetNodes{origin, known.best(),
                       known.without_facts.empty()
                           ? ""
                           : fmt::format("some nodes of {} are left out: the site has no facts of {}", origin,
                                         slurm::compress_hosts(known.without_facts))};
}

}  // namespace

Result<TargetNodes> target_nodes(const Job& job, Stack stack) {
    const Request& request = job.request;
    const std::string& partition = request.task.partition;
    if (!request.source.is_this_machine()) {
        return machine_at_hand(job, stack);
    }
    const bool runs_there =
        request.task.in_job() && partition == request.environment.get("SLURM_JOB_PARTITION");
    if (!partition.empty() && !runs_there) {
        return named_partition(job, stack);
    }
    const KnownNodes all = known_nodes(job, stack, std::nullopt);
    if (runs_there && !all.best().empty()) {
        // A build needs no accelerator, so its job may be in another partition than those that it is for.
        const auto names = nodes_of_partition(request);
        const KnownNodes own = names ? known_nodes(job, stack, *names) : KnownNodes{};
        if (own.best().empty()) {
            return machine_at_hand(job, stack);
        }
        if (!own.equipped.empty() || all.equipped.empty()) {
            return TargetNodes{"partition " + partition, own.best()};
        }
    }
    return all.best().empty() ? machine_at_hand(job, stack) : TargetNodes{"the cluster's nodes", all.best()};
}

}  // namespace torch_env::install
