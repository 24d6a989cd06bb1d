// Whether the other nodes can reach the address at which they are to meet.
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "launch/checks.hpp"
#include "launch/launch.hpp"
#include "slurm/host_list.hpp"
#include "slurm/node_config.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::launch {

const Check dist_address({
    .id = "dist.address",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .lifted_by = "MASTER_ADDR PET_MASTER_ADDR PET_RDZV_ENDPOINT",
    .explained_by =
        [](const Finding& /*own*/, const Finding& other) {
            return other.is_grave() && (other.id == dist_same_rank || other.id == dist_too_few);
        },
    .text = R"(
The ranks are on several nodes, and cannot meet at the address that they are given. They wait until their timeout.

`localhost`, which is also torchrun's default, is another machine on each node. `$SLURM_NODELIST` is a list and not a name. A node's name copied from an earlier job is seldom one of this job's. And where a node's name leads to a network that the others have no route to, use the NodeAddr that `scontrol show node` gives, as `--torch-dist` does.

With `--rdzv_backend=c10d`, the endpoint must be a node's own host name, or lead to the same address. Given another of its names, such as that of its InfiniBand interface, no node opens the store.)",
});

namespace {

enum class Route { some, no_name, none, only_to_itself };

// Connecting a datagram socket asks the kernel for a route, and sends nothing.
Route route_to(const std::string& host) {
    const addrinfo hints{.ai_socktype = SOCK_DGRAM};
    addrinfo* first = nullptr;
    if (const int error = getaddrinfo(host.c_str(), "9", &hints, &first); error != 0) {
        return error == EAI_NONAME ? Route::no_name : Route::some;
    }
    Route route = Route::none;
    for (const addrinfo* one = first; one != nullptr && route != Route::some; one = one->ai_next) {
        const Descriptor probe(socket(one->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
        if (one->ai_family == AF_INET &&
            ntohl(reinterpret_cast<const sockaddr_in*>(one->ai_addr)->sin_addr.s_addr) >> 24U == 127) {
            route = Route::only_to_itself;
        } else if (connect(probe.get(), one->ai_addr, one->ai_addrlen) == 0 ||
                   (errno != ENETUNREACH && errno != EHOSTUNREACH)) {
            route = Route::some;
        }
    }
    freeaddrinfo(first);
    return route;
}

// In the kernel's form. With `own`, only those of this machine, since no other can be bound.
Strings addresses_of(const std::string& host, bool own) {
    const addrinfo hints{.ai_socktype = SOCK_DGRAM};
    addrinfo* first = nullptr;
    Strings all;
    if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) {
        return all;
    }
    for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
        const Descriptor probe(socket(one->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
        if (!own || bind(probe.get(), one->ai_addr, one->ai_addrlen) == 0) {
            all.emplace_back(reinterpret_cast<const char*>(one->ai_addr), one->ai_addrlen);
        }
    }
    freeaddrinfo(first);
    return all;
}

bool is_second_name_of_node(const std::string& address) {
    std::array<char, 256> name{};
    if (gethostname(name.data(), name.size() - 1) != 0 || address == name.data() ||
        addresses_of(address, true).empty()) {
        return false;
    }
    const Strings by_name = addresses_of(name.data(), false);
    return std::ranges::none_of(addresses_of(address, false),
                                [&](const std::string& one) { return contains(by_name, one); });
}

// What only a node of the running job can tell.
std::optional<Finding> fault_on_node(const Launch& launch, const std::string& address, bool is_certain) {
    const slurm::Task& task = launch.job.request.task;
    const std::string nodes = launch.variable("SLURM_JOB_NODELIST");
    const std::string conf = slurm::find_slurm_conf(launch.environment);
    const std::string name = address.substr(0, address.find('.'));
    const std::string other_address = slurm::configured_address(conf, name);
    if (slurm::host_list_has(nodes, name) && (other_address.empty() || name == task.node)) {
        return std::nullopt;
    }
    if (!nodes.empty() && !slurm::host_list_has(nodes, name) && slurm::configured_gres(conf, name)) {
        return Finding{
            dist_address, Basis::suspicion,
            fmt::format("the ranks are to meet on {}, which is not one of this job's nodes", name)};
    }
    const Route route = route_to(address);
    if (route == Route::some || (route == Route::only_to_itself && task.node_rank == 0)) {
        return std::nullopt;
    }
    Finding finding{dist_address, proof_if(is_certain && route != Route::no_name),
                    fmt::format(route == Route::no_name
                                    ? fmt::runtime("the ranks are to meet at {}, which {} cannot resolve")
                                    : fmt::runtime("the ranks are to meet at {}, to which {} has no route"),
                                address, task.node)};
    finding.cause.kind = Cause::Kind::other_machine;
    if (!other_address.empty()) {
        finding.evidence = {{"node_addr", other_address}};
    }
    return finding;
}

Findings find_bad_address(const Launch& launch) {
    if (!launch.layout || !launch.meeting || !launch.meeting->address) {
        return {};
    }
    const Layout& layout = *launch.layout;
    const Meeting& meeting = *launch.meeting;
    const std::string address = meeting.address.value_or("");
    // Fewer may meet on each node by themselves.
    const bool spans_nodes = layout.is_uniform() && layout.nodes > 1 && layout.tasks &&
                             (meeting.least ? meeting.least >= layout.tasks : !meeting.is_of_launchers);
    if (!spans_nodes) {
        return {};
    }
    const bool is_certain =
        meeting.is_certain && (meeting.least || (layout.has_dist && !launch.code.mentions("world_size=")));
    std::optional<Finding> finding;
    if (address.empty() || address.starts_with("127.") ||
        is_one_of(to_lower(address), "localhost ::1 0.0.0.0")) {
        finding = {
            dist_address, proof_if(is_certain),
            address.empty()
                ? fmt::format("{} is given no address to meet at, so each node waits by itself", meeting.who)
                : fmt::format("the ranks are to meet at {}, which is another machine on each node", address)};
    } else if (!address.starts_with('[') && address.find_first_of(",[ \n") != std::string::npos) {
        finding = {dist_address, proof_if(meeting.is_certain),
                   "the address to meet at is a list of nodes, and not a name"};
    } else if (runs_here(launch.job) && meeting.elects_host && is_second_name_of_node(address)) {
        finding = {
            dist_address, Basis::suspicion,
            fmt::format("{} is this node, but not by its host name, so no torchrun will open the store",
                        address)};
    } else if (runs_here(launch.job)) {
        finding = fault_on_node(launch, address, is_certain);
    }
    if (!finding) {
        return {};
    }
    finding->evidence.insert(finding->evidence.begin(), meeting.evidence.begin(), meeting.evidence.end());
    finding->evidence.push_back({"started", layout.text()});
    finding->fixes = corrected_lines(launch, layout, meeting);
    return {{*finding}};
}

const Inspection<Launch> of_bad_address(dist_address, find_bad_address);

}  // namespace
}  // namespace torch_env::launch
