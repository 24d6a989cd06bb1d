#include "admin/collect.hpp"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/files.hpp"
#include "core/printable.hpp"
#include "core/table.hpp"
#include "facts/store.hpp"
#include "slurm/controller.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::admin {
namespace {

constexpr std::size_t nodes_at_once = 32;
constexpr std::chrono::seconds time_for_a_node{120};

// Root can start a task beside the running jobs. Anyone else needs a free CPU, and does not wait long for
// one.
Result<Json> ask_node(const Job& job, const std::string& node, const std::string& partition) {
    const auto run = [&](Strings command) {
        command.insert(command.end(),
                       {"--nodelist=" + node, "--nodes=1", "--ntasks=1", "--job-name=torch-env-facts",
                        join_path(installation_prefix(), "bin/torch-env"), "node", "--json"});
        if (!job.request.config.empty()) {
            command.push_back("--config=" + job.request.config);
        }
        return slurm::Controller(job.request.environment, Deadline::in(time_for_a_node)).ask(command);
    };
    Result<std::string> output =
        geteuid() == 0 ? run({"srun", "--quiet", "--no-allocate"}) : failure(Error{});
    if (!output) {
        output = run({"srun", "--quiet", "--partition=" + partition, "--time=2", "--immediate=60"});
    }
    // A TaskProlog may print too.
    return output.map([](const std::string& text) {
        return parse_json(text.substr(std::min(text.find('{'), text.size())));
    });
}

std::string kinds_table(facts::Store& store) {
    std::map<std::string, Strings> nodes;
    for (const auto& [node, entry] : store.entries()) {
        nodes[entry.kind].push_back(node);
    }
    std::vector<Strings> rows;
    for (const auto& [id, names] : nodes) {
        const Result<facts::Kind>& kind = store.kind(id);
        rows.push_back({printable(slurm::compress_hosts(names)),
                        printable(kind ? facts::kind_text(*kind) : kind.error().message)});
    }
    std::ranges::sort(rows);
    rows.insert(rows.begin(), {"NODES", "KIND"});
    return format_table(rows);
}

}  // namespace

Result<Collected> collect_facts(const Job& job, const std::string& partition,
                                const std::function<void(const std::string&)>& progress) {
    const slurm::Controller controller(job.request.environment, job.request.deadline);
    const auto groups = controller.node_groups();
    const auto boots = groups ? controller.boot_times() : failure(groups.error());
    if (!groups || !boots) {
        return failure(ErrorKind::other, boots.error().message);
    }
    std::map<std::string, std::string> partitions;  // by node
    for (const slurm::NodeGroup& group : *groups) {
        for (const std::string& node :
             partition.empty() || group.partition == partition ? group.nodes : Strings{}) {
            partitions.emplace(node, group.partition);
        }
    }
    if (partitions.empty()) {
        return failure(ErrorKind::missing,
                       partition.empty() ? "Slurm shows no nodes"
                                         : fmt::format("there is no partition '{}' with nodes", partition));
    }
    Strings targets;
    Collected collected;
    for (const auto& [node, its_partition] : partitions) {
        if (boots->contains(node)) {
            targets.push_back(node);
        } else {
            collected.failures["not booted, as far as Slurm knows"].push_back(node);
        }
    }

    facts::Store store(job.site()->node_facts);
    std::atomic<std::size_t> next = 0;
    std::size_t done = 0;

    std::mutex lock;
    const auto work = [&] {
        for (std::size_t index = next++; index < targets.size(); index = next++) {
            const std::string& node = targets[index];
            const Result<Json> document = ask_node(job, node, partitions.at(node));
            const std::scoped_lock held(lock);
            const Result<void> result =
                document.and_then([&](const Json& json) { return store.save(node, json); });
            if (result) {
                ++collected.saved;
            } else {
                collected.failures[result.error().message].push_back(node);
            }
            progress(fmt::format("[{}/{}] {}{}", ++done, targets.size(), node, result ? "" : ": failed"));
        }
    };
    {
        std::vector<std::jthread> workers;
        while (workers.size() < std::min(nodes_at_once, targets.size())) {
            workers.emplace_back(work);
        }
    }
    store.prune();
    collected.table = kinds_table(store);
    return collected;
}

}  // namespace torch_env::admin
