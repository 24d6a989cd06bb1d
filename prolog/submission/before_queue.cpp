#include "submission/before_queue.hpp"

#include <set>

#include "core/combine.hpp"
#include "facts/store.hpp"
#include "job/task_prolog.hpp"
#include "slurm/candidates.hpp"
#include "slurm/controller.hpp"
#include "slurm/host_list.hpp"
#include "submission/job_options.hpp"
#include "submission/not_judged.hpp"
#include "submission/on_kinds.hpp"

namespace torch_env::submission {
namespace {

using Groups = std::vector<slurm::NodeGroup>;

// Nodes of one kind in one partition.
struct LikeNodes {
    std::string kind;  // empty: they have no facts that can be used
    std::string partition;
    bool whole_nodes = false;
    Strings names;
};

// What the job would meet on each such set.
struct Prospects {
    std::vector<LikeNodes> sets;
    std::vector<Findings> of_each;
    Combined combined;

    Strings nodes_that(bool fail) const {
        Strings names;
        for (std::size_t index = 0; index < sets.size(); ++index) {
            if (combined.fails[index] == fail) {
                names.insert(names.end(), sets[index].names.begin(), sets[index].names.end());
            }
        }
        return names;
    }
};

Findings gap(const std::string& reason) {
    return {{}, {{"submission", reason}}};
}

std::string nodes_text(Strings nodes) {
    constexpr std::size_t longest = 200;
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    const std::string list = slurm::compress_hosts(nodes);
    return list.size() <= longest ? list
                                  : fmt::format("{}... ({} nodes)", list.substr(0, longest), nodes.size());
}

// Each finding once, with the nodes that it is true of.
Findings with_their_nodes(const Prospects& prospects) {
    Findings findings = prospects.combined.findings;
    for (std::size_t index = 0; index < findings.found.size(); ++index) {
        Strings names;
        for (const std::size_t set : prospects.combined.sources[index]) {
            std::ranges::copy(prospects.sets[set].names, std::back_inserter(names));
        }
        std::vector<Evidence>& evidence = findings.found[index].evidence;
        evidence.insert(evidence.begin(), {"on_nodes", nodes_text(names)});
    }
    return findings;
}

class ClusterEvaluator {
  public:
    ClusterEvaluator(const Job& here, const Submitted& submitted)
        : here_(here),
          submitted_(submitted),
          options_(submitted.options),
          store_(here.site()->node_facts),
          entries_(store_.entries()),
          kinds_(here, submitted),
          policy_(here.policy()) {
        policy_.mode = Mode::enforce;
    }

    bool has_judged() const { return !evaluated_.empty(); }

    Findings evaluate() {
        if (const std::string& folder = here_.site()->node_facts; entries_.empty()) {
            return gap(folder.empty() ? "the site keeps no node facts" : "there are no facts in " + folder);
        }
        const Result<Groups> all = controller().node_groups();
        if (!all) {
            return gap(all.error().message);
        }
        for (const std::string& name : split(slurm::option_of(options_, "partition"), ',')) {
            if (std::ranges::count(*all, name, &slurm::NodeGroup::partition) == 0) {
                return {{},
                        {{std::string(no_such_partition), fmt::format("there is no partition '{}'", name)}}};
            }
        }
        for (const char* list : {"nodelist", "exclude"}) {
            if (slurm::expand_hosts(slurm::option_of(options_, list), slurm::most_hosts + 1).size() >
                slurm::most_hosts) {
                return gap(fmt::format("--{} has more than {} names", list, slurm::most_hosts));
            }
        }
        const Groups groups = slurm::candidates(*all, options_);
        if (groups.empty()) {
            return gap("no node matches the job's options");
        }
        Prospects prospects = prospects_on(groups);
        // Only a person who asks, or a job that there is something to say about, pays for the other
        // questions.
        if (here_.request.with_advice || has_something(prospects.combined.findings)) {
            if (const Result<void> learnt = learn_more(); !learnt) {
                return gap(learnt.error().message);
            }
            prospects = prospects_on(groups);
        }
        Findings findings = with_their_nodes(prospects);
        if (prospects.combined.doom == Combined::Doom::some) {
            allow_for_other_nodes(groups, prospects, findings);
        } else if (prospects.combined.doom == Combined::Doom::all) {
            allow_for_rest_of_cluster(*all, groups, findings);
            if (!fails_with_any_driver(prospects)) {
                doubt_all(findings, "the nodes' driver may have changed since their facts were gathered");
            }
        }
        if (const std::string why = why_it_waits(options_); !why.empty()) {
            doubt_all(findings, why);
        }
        return findings;
    }

  private:
    // Each question gets half of the time that is left, however long the trials before it took.
    slurm::Controller controller() const {
        const Request& request = here_.request;
        return {request.environment, request.deadline.share(0.5)};
    }

    bool has_something(const Findings& findings) const {
        return std::ranges::any_of(findings.found, [this](const Finding& finding) {
            return severity_of(finding, policy_) >= Severity::warning;
        });
    }

    bool is_refused_unless(const Findings& findings, bool (*excuse)(const Declaration&)) const {
        return std::ranges::any_of(findings.found, [&](const Finding& finding) {
            return would_refuse(finding, policy_) && !excuse(check_of(finding));
        });
    }

    // A driver can be replaced with no reboot, and Slurm keeps no record of that.
    bool fails_with_any_driver(const Prospects& prospects) const {
        return std::ranges::all_of(prospects.of_each, [this](const Findings& findings) {
            return is_refused_unless(findings,
                                     [](const Declaration& check) { return check.changes_with_driver; });
        });
    }

    void doubt_all(Findings& findings, const std::string& why) const {
        for (Finding& finding : findings.found) {
            if (would_refuse(finding, policy_)) {
                finding.cast_doubt(why);
            }
        }
    }

    Result<void> learn_more() {
        const auto boots = controller().boot_times();
        const auto settings = controller().settings();
        if (!boots || !settings) {
            return failure(boots ? settings.error() : boots.error());
        }
        std::erase_if(entries_, [&](const auto& entry) {
            const auto boot = boots->find(entry.first);
            return boot == boots->end() || entry.second.time < boot->second;
        });
        has_filter_ = here_.site()->job_submit_reroutes && slurm::has_job_filter(*settings);
        task_prolog_ = slurm::option_of(*settings, "TaskProlog");
        gives_whole_nodes_ = contains(slurm::option_of(*settings, "SelectType"), "linear");
        exclusive_partitions_ = controller().exclusive_partitions().value_or(Strings{});
        return {};
    }

    Findings evaluate_on(const LikeNodes& nodes) {
        if (nodes.kind.empty()) {
            return gap(
                fmt::format("there are no facts of {} since their last boot", nodes_text(nodes.names)));
        }
        const Result<facts::Kind>& kind = store_.kind(nodes.kind);
        if (!kind || here_.request.deadline.passed()) {
            return gap(kind ? "time ran out" : kind.error().message);
        }
        const slurm::Asked asked = slurm::accelerators_asked(options_);
        const bool gets_all = nodes.whole_nodes || gives_whole_nodes_ || options_.contains("exclusive") ||
                              contains(exclusive_partitions_, nodes.partition);
        // A whole node has no more than it has, but a filter may send the job anywhere for what it adds.
        const bool has_devices = asked == slurm::Asked::some ||
                                 (asked == slurm::Asked::nothing &&
                                  (has_filter_ || (gets_all && !kind->accelerators.present().empty())));
        const auto [known, is_new] = evaluated_.try_emplace({nodes.kind, nodes.partition, has_devices});
        if (is_new) {
            known->second = kinds_.evaluate({*kind, nodes.partition, nodes.names.front(), has_devices});
        }
        Findings findings = known->second;
        const TaskProlog of_site{task_prolog_,
                                 task_prolog_.empty() || SharedFiles(here_, *kind).sees(task_prolog_)};
        allow_for_task_prologs(findings, here_.request, of_site,
                               submitted_.script ? submitted_.script->text : "");
        return findings;
    }

    Prospects prospects_on(const Groups& groups) {
        Prospects prospects;
        std::vector<LikeNodes>& sets = prospects.sets;
        for (const slurm::NodeGroup& group : groups) {
            for (const std::string& node : group.nodes) {
                const auto entry = entries_.find(node);
                const std::string kind = entry == entries_.end() ? "" : entry->second.kind;
                auto set = std::ranges::find_if(sets, [&](const LikeNodes& other) {
                    return other.kind == kind && other.partition == group.partition;
                });
                set = set != sets.end() ? set : sets.insert(set, {kind, group.partition, group.whole_nodes});
                set->names.push_back(node);
            }
        }
        for (const LikeNodes& nodes : sets) {
            prospects.of_each.push_back(evaluate_on(nodes));
        }
        prospects.combined = combine(prospects.of_each, policy_);
        return prospects;
    }

    void offer(Findings& findings, const Strings& options, const std::string& remark) const {
        std::vector<Fix> fixes;
        for (const std::string& option : options) {
            fixes.push_back({option, false, remark});
        }
        for (Finding& finding : findings.found) {
            if (would_refuse(finding, policy_) && !fixes.empty()) {
                // Advice to go and find other nodes has just been taken.
                std::erase_if(finding.fixes,
                              [](const Fix& fix) { return fix.action.kind == Action::Kind::find_nodes; });
                finding.fixes.insert(finding.fixes.begin(), fixes.begin(), fixes.end());
            }
        }
    }

    void allow_for_other_nodes(const Groups& groups, const Prospects& prospects, Findings& findings) const {
        const Strings others = prospects.nodes_that(false);
        if (slurm::node_range(options_).least.value_or(1) >
            std::ssize(std::set(others.begin(), others.end()))) {
            return doubt_all(findings, "the job needs some of these nodes, but may not run this on them");
        }
        offer(findings, slurm::ways_to_avoid(prospects.nodes_that(true), groups, options_),
              "keeps the job off those nodes");
        doubt_all(findings, "the job may get other nodes: " + nodes_text(others));
    }

    std::optional<std::string> sound_partition(const Prospects& prospects) const {
        std::map<std::string, bool> is_sound;
        for (std::size_t index = 0; index < prospects.sets.size(); ++index) {
            bool& sound = is_sound.try_emplace(prospects.sets[index].partition, true).first->second;
            sound = sound && !prospects.sets[index].kind.empty() && !has_something(prospects.of_each[index]);
        }
        const auto first =
            std::ranges::find_if(is_sound, [](const auto& partition) { return partition.second; });
        return first == is_sound.end() ? std::nullopt : std::optional(first->first);
    }

    // Where a filter could send the job, or its owner.
    void allow_for_rest_of_cluster(const Groups& all, const Groups& groups, Findings& findings) {
        slurm::Options anywhere = options_;
        std::erase_if(anywhere, [this](const auto& option) {
            return has_filter_ && (option.first == "constraint" || option.first.starts_with("g"));
        });
        std::map<std::string, std::size_t> seen;
        for (const slurm::NodeGroup& group : all) {
            seen[group.partition] += group.nodes.size();
            anywhere["partition"] += ',' + group.partition;
        }
        // What is wrong with the script is wrong everywhere, and not worth a module load for each partition.
        const bool is_about_nodes = is_refused_unless(findings, [](const Declaration& check) {
            return check.same_on_all_nodes || check.needs == Needs::command || check.needs == Needs::imports;
        });
        const Prospects elsewhere =
            has_filter_ || is_about_nodes ? prospects_on(slurm::candidates(all, anywhere)) : Prospects{};
        if (const auto partition = sound_partition(elsewhere)) {
            offer(findings, {"--partition=" + shell_quote(*partition)}, "nothing is known against its nodes");
        }
        if (has_filter_ && !fails_with_any_driver(elsewhere)) {
            doubt_all(findings, "the site's job_submit filter may send the job to other nodes");
        }
        const auto sizes = controller().partition_sizes();
        for (const slurm::NodeGroup& group : has_filter_ ? all : groups) {
            if (!sizes || !sizes->contains(group.partition) ||
                sizes->at(group.partition) > seen[group.partition]) {
                doubt_all(findings, fmt::format("the partition {} may have nodes that sinfo does not show",
                                                group.partition));
            }
        }
    }

    const Job& here_;
    const Submitted& submitted_;
    const slurm::Options& options_;
    facts::Store store_;
    std::unordered_map<std::string, facts::Entry> entries_;

    KindEvaluator kinds_;
    Policy policy_;  // as if enforcing
    std::string task_prolog_;
    bool has_filter_ = false;
    bool gives_whole_nodes_ = false;
    Strings exclusive_partitions_;
    std::map<std::tuple<std::string, std::string, bool>, Findings> evaluated_;
};

}  // namespace

std::string why_it_waits(const slurm::Options& options) {
    const std::string begin = slurm::option_of(options, "begin");
    if (!slurm::option_of(options, "dependency").empty()) {
        return "the job waits for another, which may prepare what it needs";
    }
    return options.contains("hold") || (!begin.empty() && begin != "now")
               ? "the job starts later, and what it needs may be ready by then"
               : "";
}

Findings evaluate_before_queue(const Job& here, const Submitted& submitted) {
    // Another cluster has other facts, and one client's options do not tell the parts of a job apart.
    const bool is_one_job = !submitted.options.contains("clusters") && !submitted.options.contains("hetjob");
    if (submitted.options.contains("unreadable")) {
        return gap("this release of Slurm does not show the job's options");
    }
    ClusterEvaluator cluster(here, submitted);
    Findings findings =
        is_one_job ? cluster.evaluate() : gap("the job is heterogeneous, or for another cluster");
    if (!cluster.has_judged()) {
        // A site that keeps no facts has chosen to have its jobs judged on the nodes. Slurm itself will speak
        // of a partition that it lacks.
        if (NotChecked& why = findings.not_checked.front();
            !here.site()->node_facts.empty() && !here.request.with_advice && why.what != no_such_partition &&
            may_run_python(here.request, submitted)) {
            why = to_be_told(why.what, {}, why.reason, "run `torch-env check` on it");
        }
        if (is_one_job) {
            findings.add(as_far_as_shared(check_job_options(here, submitted),
                                          [](const std::string&) { return false; }));
        }
    }
    tell_only_one(findings, here.policy());
    return findings;
}

}  // namespace torch_env::submission
