#include "submission/before_queue.hpp"

#include <algorithm>
#include <set>

#include "devices/driver.hpp"
#include "facts/store.hpp"
#include "job/task_prolog.hpp"
#include "libraries/torch_findings.hpp"
#include "slurm/candidates.hpp"
#include "slurm/host_list.hpp"
#include "submission/vantage.hpp"

namespace torch_env::submission {
namespace {

using Groups = std::vector<slurm::NodeGroup>;

// Nodes of one kind in one partition.
struct Cell {
    std::string kind;  // empty: they have no facts that can be used
    std::string partition;
    bool whole_nodes = false;
    Strings nodes;
    Findings findings;
    bool fails = false;
    bool fails_for_good = false;  // whichever driver the nodes have by now
};

using Cells = std::vector<Cell>;

std::string nodes_text(Strings nodes) {
    constexpr std::size_t longest = 200;
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    const std::string list = slurm::compress_hosts(nodes);
    return list.size() <= longest ? list
                                  : fmt::format("{}... ({} nodes)", list.substr(0, longest), nodes.size());
}

template <class Wanted>
Strings nodes_where(const Cells& cells, const Wanted& wanted) {
    Strings nodes;
    for (const Cell& cell : cells) {
        if (std::invoke(wanted, cell)) {
            nodes.insert(nodes.end(), cell.nodes.begin(), cell.nodes.end());
        }
    }
    return nodes;
}

std::string why_it_waits(const slurm::Options& options) {
    const std::string begin = slurm::option_of(options, "begin");
    if (!slurm::option_of(options, "dependency").empty()) {
        return "the job waits for another, which may prepare what it needs";
    }
    return options.contains("hold") || (!begin.empty() && begin != "now")
               ? "the job starts later, and what it needs may be ready by then"
               : "";
}

// A driver can be replaced with no reboot, and Slurm keeps no record of that.
bool rests_on_driver(const Finding& finding) {
    return finding.id == devices::driver_too_old || finding.id == devices::driver_mismatch;
}

class Tribunal {
  public:
    Tribunal(Context& context, const Submitted& job)
        : context_(context),
          job_(job),
          store_(context.site->node_facts),
          entries_(store_.entries()),
          controller_(context.request.environment,
                      context.request.deadline.capped(context.request.deadline.left() / 2)),
          rehearsal_(context, job),
          policy_(context.policy(false)) {
        policy_.mode = Mode::enforce;
    }

    Findings decide() {
        if (entries_.empty()) {
            return gap(context_.site->node_facts.empty()
                           ? "the site keeps no node facts"
                           : "there are no facts in " + context_.site->node_facts);
        }
        const Result<Groups> all = controller_.node_groups();
        if (!all) {
            return gap(all.error().message);
        }
        for (const std::string& name : split(slurm::option_of(job_.options, "partition"), ',')) {
            if (std::ranges::count(*all, name, &slurm::NodeGroup::partition) == 0) {
                return {{}, {{"partition", fmt::format("there is no partition '{}'", name)}}};
            }
        }
        const Groups groups = slurm::candidates(*all, job_.options);
        if (groups.empty()) {
            return gap("no node matches the job's options");
        }
        Cells cells = judge_groups(groups);
        // Only a person who asks, or a job that there is something to say about, pays for the rest of the
        // questions.
        if (context_.request.with_advice ||
            std::ranges::any_of(cells, [this](const Cell& cell) { return has_something(cell); })) {
            if (const Result<void> learnt = learn_more(); !learnt) {
                return gap(learnt.error().message);
            }
            cells = judge_groups(groups);
        }
        Findings findings = merge(cells);
        if (std::ranges::all_of(cells, &Cell::fails)) {
            weigh_total_failure(*all, groups, findings);
            if (!std::ranges::all_of(cells, &Cell::fails_for_good)) {
                doubt_all(findings, "the nodes' driver may have changed since their facts were gathered");
            }
        } else {
            weigh_partial_failure(groups, cells, findings);
        }
        if (const std::string why = why_it_waits(job_.options); !why.empty()) {
            doubt_all(findings, why);
        }
        return findings;
    }

  private:
    static Findings gap(const std::string& reason) { return {{}, {{"submission", reason}}}; }

    bool refuses(const Finding& finding) const { return severity_of(finding, policy_) == Severity::error; }
    bool has_something(const Cell& cell) const {
        return std::ranges::any_of(cell.findings.found, [this](const Finding& finding) {
            return severity_of(finding, policy_) >= Severity::warning;
        });
    }

    void doubt_all(Findings& findings, const std::string& why) const {
        for (Finding& finding : findings.found) {
            if (refuses(finding)) {
                finding.cast_doubt(why);
            }
        }
    }

    Result<void> learn_more() {
        const auto boots = controller_.boot_times();
        const auto settings = controller_.settings();
        if (!boots || !settings) {
            return failure(boots ? settings.error() : boots.error());
        }
        std::erase_if(entries_, [&](const auto& entry) {
            const auto boot = boots->find(entry.first);
            return boot == boots->end() || entry.second.time < boot->second;
        });
        has_filter_ = context_.site->job_submit_reroutes && slurm::has_job_filter(*settings);
        task_prolog_ = slurm::option_of(*settings, "TaskProlog");
        gives_whole_nodes_ = contains(slurm::option_of(*settings, "SelectType"), "linear");
        return {};
    }

    Findings judge_cell(const Cell& cell) {
        if (cell.kind.empty()) {
            return gap(fmt::format("there are no facts of {} since their last boot", nodes_text(cell.nodes)));
        }
        const Result<facts::Kind>& kind = store_.kind(cell.kind);
        if (!kind || context_.request.deadline.passed()) {
            return gap(kind ? "time ran out" : kind.error().message);
        }
        const slurm::Asked asked = slurm::accelerators_asked(job_.options);
        const bool gets_all = cell.whole_nodes || gives_whole_nodes_ || job_.options.contains("exclusive");
        // A whole node has no more than it has, but a filter may send the job anywhere for what it adds.
        const bool has_devices = asked == slurm::Asked::some ||
                                 (asked == slurm::Asked::nothing &&
                                  (has_filter_ || (gets_all && !kind->accelerators.present().empty())));
        const auto [known, is_new] = judged_.try_emplace({cell.kind, cell.partition, has_devices});
        if (is_new) {
            known->second = rehearsal_.on({*kind, cell.partition, cell.nodes.front(), has_devices});
        }
        Findings findings = known->second;
        const TaskProlog of_site{task_prolog_,
                                 task_prolog_.empty() || Vantage(context_, *kind).sees(task_prolog_)};
        allow_for_task_prologs(findings, context_.request, of_site, job_.script ? job_.script->text : "");
        return findings;
    }

    Cells judge_groups(const Groups& groups) {
        Cells cells;
        for (const slurm::NodeGroup& group : groups) {
            for (const std::string& node : group.nodes) {
                const auto entry = entries_.find(node);
                const std::string kind = entry == entries_.end() ? "" : entry->second.kind;
                auto cell = std::ranges::find_if(cells, [&](const Cell& other) {
                    return other.kind == kind && other.partition == group.partition;
                });
                cell = cell != cells.end() ? cell
                                           : cells.insert(cell, {kind, group.partition, group.whole_nodes});
                cell->nodes.push_back(node);
            }
        }
        for (Cell& cell : cells) {
            cell.findings = judge_cell(cell);
            cell.fails = std::ranges::any_of(cell.findings.found,
                                             [this](const Finding& finding) { return refuses(finding); });
            cell.fails_for_good = std::ranges::any_of(cell.findings.found, [this](const Finding& finding) {
                return refuses(finding) && !rests_on_driver(finding);
            });
        }
        return cells;
    }

    // Each finding once, with the nodes that it is true of.
    static Findings merge(const Cells& cells) {
        Findings merged;
        std::set<std::string> gaps;
        for (const Cell& cell : cells) {
            for (Finding finding : cell.findings.found) {
                const auto is_same = [&finding](const Finding& other) {
                    return other.id == finding.id && other.summary == finding.summary &&
                           other.basis == finding.basis;
                };
                if (std::ranges::none_of(merged.found, is_same)) {
                    const auto has_it = [&](const Cell& other) {
                        return std::ranges::any_of(other.findings.found, is_same);
                    };
                    finding.evidence.insert(finding.evidence.begin(),
                                            {"on_nodes", nodes_text(nodes_where(cells, has_it))});
                    merged.add(std::move(finding));
                }
            }
            for (const NotChecked& left : cell.findings.not_checked) {
                if (gaps.insert(left.what + left.reason).second) {
                    merged.not_checked.push_back(
                        {left.what, left.reason});  // the node will try again, so nobody need hear
                }
            }
        }
        return merged;
    }

    void offer(Findings& findings, const Strings& options, const std::string& remark) const {
        std::vector<Fix> fixes;
        for (const std::string& option : options) {
            fixes.push_back({option, false, remark});
        }
        for (Finding& finding : findings.found) {
            if (refuses(finding)) {
                // Advice to go and find other nodes has just been taken.
                std::erase_if(finding.fixes, [&](const Fix& fix) {
                    return !fixes.empty() && fix.action.command.starts_with("sinfo");
                });
                finding.fixes.insert(finding.fixes.begin(), fixes.begin(), fixes.end());
            }
        }
    }

    void weigh_partial_failure(const Groups& groups, const Cells& cells, Findings& findings) const {
        if (const Strings failing = nodes_where(cells, &Cell::fails); !failing.empty()) {
            const Strings others = nodes_where(cells, [](const Cell& cell) { return !cell.fails; });
            const std::string wanted = slurm::option_of(job_.options, "nodes");
            if (parse_integer(wanted.substr(0, wanted.find('-'))).value_or(1) >
                std::ssize(std::set(others.begin(), others.end()))) {
                return doubt_all(findings, "the job needs some of these nodes, but may not run this on them");
            }
            offer(findings, slurm::ways_to_avoid(failing, groups, job_.options),
                  "keeps the job off those nodes");
            doubt_all(findings, "the job may get other nodes: " + nodes_text(others));
        }
    }

    void weigh_total_failure(const Groups& all, const Groups& groups, Findings& findings) {
        // The rest of the cluster: where a filter could send the job, or its owner.
        slurm::Options anywhere = job_.options;
        std::erase_if(anywhere, [this](const auto& option) {
            return has_filter_ && (option.first == "constraint" || option.first.starts_with("g"));
        });
        std::map<std::string, std::size_t> seen;
        for (const slurm::NodeGroup& group : all) {
            seen[group.partition] += group.nodes.size();
            anywhere["partition"] += ',' + group.partition;
        }
        // What is wrong with the script is wrong everywhere, and not worth a module load for each partition.
        const bool is_about_nodes = std::ranges::any_of(findings.found, [this](const Finding& finding) {
            return refuses(finding) && !contains(Strings{"script", "python"}, group_of(finding.id)) &&
                   finding.id != libraries::torch_cpu_only;
        });
        const Cells others =
            has_filter_ || is_about_nodes ? judge_groups(slurm::candidates(all, anywhere)) : Cells{};
        std::set<std::string> sound;
        for (const Cell& cell : others) {
            const auto is_sound = [&](const Cell& other) {
                return other.partition != cell.partition || (!other.kind.empty() && !has_something(other));
            };
            if (std::ranges::all_of(others, is_sound)) {
                sound.insert(cell.partition);
            }
        }
        if (!sound.empty()) {
            offer(findings, {"--partition=" + shell_quote(*sound.begin())},
                  "nothing is known against its nodes");
        }
        if (has_filter_ && !std::ranges::all_of(others, &Cell::fails_for_good)) {
            doubt_all(findings, "the site's job_submit filter may send the job to other nodes");
        }
        const auto sizes = controller_.partition_sizes();
        for (const slurm::NodeGroup& group : has_filter_ ? all : groups) {
            if (!sizes || !sizes->contains(group.partition) ||
                sizes->at(group.partition) > seen[group.partition]) {
                doubt_all(findings, fmt::format("the partition {} may have nodes that sinfo does not show",
                                                group.partition));
            }
        }
    }

    Context& context_;
    const Submitted& job_;
    facts::Store store_;
    std::unordered_map<std::string, facts::Entry> entries_;
    slurm::Controller controller_;
    Rehearsal rehearsal_;
    Policy policy_;  // as if enforcing
    std::string task_prolog_;
    bool has_filter_ = false;
    bool gives_whole_nodes_ = false;
    std::map<std::tuple<std::string, std::string, bool>, Findings> judged_;
};

}  // namespace

Findings judge_before_queue(Context& context, const Submitted& job) {
    // Another cluster has other facts, and one client's options do not tell the parts of a job apart.
    if (job.options.contains("clusters") || job.options.contains("hetjob")) {
        return {{}, {{"submission", "the job is heterogeneous, or for another cluster"}}};
    }
    if (job.options.contains("unreadable")) {
        return {{}, {{"submission", "this release of Slurm does not show the job's options"}}};
    }
    return Tribunal(context, job).decide();
}

}  // namespace torch_env::submission
