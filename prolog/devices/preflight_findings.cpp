#include "devices/preflight_findings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "devices/device.hpp"
#include "devices/preflight.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::devices {

const Check dist_preflight({
    .id = "dist.preflight",
    .needs = Needs::task,
    .text = R"(
With `--torch-preflight`, each task runs a small kernel on its device and joins one all-reduce across the step. A rank crashed, failed or hung in that, or never reached the step's first task.

If the report names some of the nodes, exclude them and tell the administrators. If every rank failed to join, the usual cause is the network interface: name one that all nodes share in NCCL_SOCKET_IFNAME, GLOO_SOCKET_IFNAME or HCCL_SOCKET_IFNAME. If the ranks were only slow to start, give them longer with `--torch-preflight=SECONDS`.)",
});

const Check dist_slow_rank({
    .id = "dist.slow-rank",
    .needs = Needs::task,
    .text = R"(
The preflight's kernel took over five times as long on one rank as on the middle one, at the best of five tries. Every all-reduce waits for the slowest rank.

The device may be throttled, shared with another process, or of an older model. If the job is slow, exclude the node.)",
});

const Check dist_preflight_passed({
    .id = "dist.preflight-passed",
    .needs = Needs::task,
    .text = R"(
Every rank ran a kernel on its device and joined one all-reduce. Later steps of the job on the same nodes do not repeat that.

Nothing needs doing.)",
});

namespace {

using Reports = std::vector<RankReport>;

constexpr std::size_t most_ranks_shown = 4;

template <class Condition>
Reports those(Reports reports, Condition condition) {
    std::erase_if(reports, std::not_fn(condition));
    std::ranges::sort(reports, {}, &RankReport::rank);
    return reports;
}

Strings nodes_of(const Reports& reports) {
    std::set<std::string> nodes;
    for (const RankReport& report : reports) {
        nodes.insert(report.node);
    }
    return {nodes.begin(), nodes.end()};
}

std::string who(const Reports& reports) {
    return reports.size() == 1
               ? fmt::format("rank {} on {}", reports.front().rank, reports.front().node)
               : fmt::format("{} ranks on {}", reports.size(), slurm::compress_hosts(nodes_of(reports)));
}

// When ranks cannot connect, the error is often the healthy side's.
Reports on_odd_interfaces(const Reports& reports) {
    std::map<std::string, std::size_t> users;
    for (const RankReport& report : reports) {
        ++users[report.interface];
    }
    return those(reports, [&](const RankReport& report) {
        const std::size_t same = users[report.interface];
        return users.contains("lo") ? report.interface == "lo" && same < reports.size()
                                    : 2 * same < reports.size();
    });
}

// Each rule is tried only if those before it name nobody. The others have waited for these, or lost them.
Reports culprits_among(const Reports& reports) {
    const RankReport::Stage least = std::ranges::min(reports, {}, &RankReport::stage).stage;
    const auto failed = [](const RankReport& report) { return !report.error.empty(); };
    for (const Reports& found : {
             those(reports, std::mem_fn(&RankReport::died)),
             those(reports,
                   [&](const RankReport& report) {
                       return report.stage == RankReport::kernel && failed(report);
                   }),
             those(reports,
                   [&](const RankReport& report) {
                       return report.stage == RankReport::kernel && std::ranges::none_of(reports, failed);
                   }),
             those(reports, std::mem_fn(&RankReport::lacks_interface)),
             on_odd_interfaces(reports),
             those(reports, failed),
         }) {
        if (!found.empty()) {
            return found;
        }
    }
    return those(reports, [least](const RankReport& report) { return report.stage == least; });
}

std::string fate_of(const RankReport& report, const PreflightOutcome& outcome) {
    const std::string doing = report.stage == RankReport::kernel ? "running a kernel"
                              : report.stage == RankReport::join
                                  ? fmt::format("joining the others over {}", outcome.backend)
                                  : fmt::format("in the all-reduce over {}", outcome.backend);
    return report.died ? "died " + doing : report.error.empty() ? "hung " + doing : "failed " + doing;
}

Finding missing_ranks(const PreflightOutcome& outcome) {
    std::map<std::string, int> arrived;
    std::set<int> ranks;
    for (const RankReport& report : outcome.reports) {
        ++arrived[report.node];
        ranks.insert(report.rank);
    }
    Strings nodes;
    for (const auto& [node, tasks] : outcome.tasks_on_nodes) {
        if (arrived[node] < tasks) {
            nodes.push_back(node);
        }
    }
    int first = 0;
    while (ranks.contains(first)) {
        ++first;
    }
    const long more = outcome.ranks - std::ssize(ranks) - 1;
    return {
        dist_preflight,
        Basis::policy,
        fmt::format("rank {}{} on {} did not reach the preflight within {} s", first,
                    more > 0 ? fmt::format(" and {} more", more) : "", slurm::compress_hosts(nodes),
                    outcome.seconds),
        {},
        {avoid_nodes(nodes),
         {fmt::format("--torch-preflight={}", 2 * outcome.seconds), false, "if it was only slow to start"}},
        Culprit::node};
}

}  // namespace

Finding preflight_failure(const PreflightOutcome& outcome) {
    if (outcome.lacks_ranks()) {
        return missing_ranks(outcome);
    }
    const Reports culprits = culprits_among(outcome.reports);
    const RankReport& first = culprits.front();
    Finding finding{dist_preflight, Basis::policy,
                    fmt::format("{} {}", who(culprits), fate_of(first, outcome))};
    for (std::size_t i = 0; i < std::min(culprits.size(), most_ranks_shown); ++i) {
        const RankReport& report = culprits[i];
        finding.evidence.push_back(
            {fmt::format("rank_{}", report.rank),
             fmt::format("node {}, device {}, interface {}{}", report.node, report.device,
                         report.interface.empty() ? "unknown" : report.interface,
                         report.lacks_interface ? ", which the node does not have" : "")});
    }
    const Reports with_errors = those(first.error.empty() ? outcome.reports : Reports{first},
                                      [](const RankReport& report) { return !report.error.empty(); });
    finding.evidence.push_back(
        with_errors.empty()
            ? Evidence{"waited", fmt::format("{} s; --torch-preflight=SECONDS sets that", outcome.seconds)}
            : Evidence{"error",
                       fmt::format("rank {}: {}", with_errors.front().rank, with_errors.front().error)});

    const bool is_of_network = first.stage != RankReport::kernel && !first.died;
    const std::size_t all_nodes = nodes_of(outcome.reports).size();
    // What fails on every one of several nodes is no node's fault.
    if (const Strings nodes = nodes_of(culprits);
        nodes.size() < all_nodes || (all_nodes == 1 && !is_of_network)) {
        finding.fixes.push_back(avoid_nodes(nodes));
        finding.culprit = Culprit::node;
    }
    if (is_of_network) {
        finding.fixes.push_back({fmt::format("export {}=NAME", outcome.interface_variable), false,
                                 "an interface that all the nodes share; `ip -br address` lists them"});
        if (outcome.may_set_interface) {
            finding.cast_doubt(fmt::format("the program may set {} itself", outcome.interface_variable));
        } else if (outcome.ranks == 1 && !outcome.has_launcher) {
            finding.cast_doubt(fmt::format("a lone task may never use {}", outcome.backend));
        }
    }
    return finding;
}

Findings preflight_success(const PreflightOutcome& outcome) {
    Findings findings;
    findings.add({dist_preflight_passed, Basis::note,
                  fmt::format("preflight passed: {} rank{} over {}", outcome.ranks,
                              outcome.ranks == 1 ? "" : "s", outcome.backend)});
    Reports by_time = outcome.reports;
    std::ranges::sort(by_time, {}, &RankReport::seconds);
    const double usual = by_time.at((by_time.size() - 1) / 2).seconds;
    // A millisecond is within the noise of a busy node.
    const Reports slow =
        those(by_time, [usual](const RankReport& report) { return report.seconds > 5 * usual + 0.001; });
    if (!slow.empty()) {
        const RankReport& worst = by_time.back();
        findings.add({dist_slow_rank,
                      Basis::suspicion,
                      fmt::format("{} ran the preflight's kernel far slower than the others", who(slow)),
                      {{fmt::format("rank_{}", worst.rank),
                        fmt::format("node {}, device {}: {:.1f} ms against {:.1f} ms", worst.node,
                                    worst.slowest_device, worst.seconds * 1000, usual * 1000)}},
                      {avoid_nodes(nodes_of(slow), "if the job is slow")},
                      Culprit::node});
    }
    return findings;
}

}  // namespace torch_env::devices
