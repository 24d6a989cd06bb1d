#include "slurm/candidates.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "slurm/host_list.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::slurm {
namespace {

using Names = std::unordered_set<std::string>;

// Reads up to the bracket that closes this level. Releases of Slurm rank & and | differently, so where they
// are mixed without brackets any one term will do.
bool meets_terms(const Strings& features, std::string_view& text) {
    bool all = true;
    bool any = false;
    bool has_alternatives = false;
    while (!text.empty()) {
        const std::size_t length = std::min(text.find_first_of("&,|()[]"), text.size());
        const std::string_view token = text.substr(0, std::max<std::size_t>(length, 1));
        text.remove_prefix(token.size());
        if (token == ")" || token == "]") {
            break;
        }
        has_alternatives = has_alternatives || token == "|";
        if (length > 0 || token == "(" || token == "[") {
            const bool met = length > 0 ? contains(features, trim(token)) : meets_terms(features, text);
            all = all && met;
            any = any || met;
        }
    }
    return has_alternatives ? any : all;
}

// "a100" for gpu:a100:2, or for a100:2 when `has_name` is false.
std::string type_in(const std::string& entry, bool has_name) {
    Strings words = split(replace_all(replace_all(to_lower(entry), "=", ":"), "/", ":"), ':');
    std::erase(words, "gres");
    const std::size_t place = has_name ? 1 : 0;
    const bool is_count = place + 1 == words.size() &&
                          parse_integer(words[place].substr(0, words[place].find_last_not_of("kmgt") + 1));
    return place < words.size() && !is_count ? words[place] : "";
}

bool has_gres(const NodeGroup& group, const Options& job) {
    const std::vector<Gres> present = parse_gres(group.gres);
    for (const std::string option : {"gres", "gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket"}) {
        const Strings entries = split(option_of(job, option), ',');
        for (const std::string& entry : entries) {
            const bool has_name = option == "gres";
            const std::vector<Gres> asked = parse_gres(has_name ? entry : "gpu:" + entry);
            if (asked.empty() || asked[0].count == 0) {
                continue;
            }
            // --gpus counts over all the job's nodes, and its types need not meet on one.
            const std::string type = option == "gpus" && entries.size() > 1 ? "" : type_in(entry, has_name);
            if (count_of(present, asked[0].name) < (option == "gpus" ? 1 : asked[0].count) ||
                (!type.empty() &&
                 !contains(to_lower(group.gres), fmt::format("{}:{}:", asked[0].name, type)))) {
                return false;
            }
        }
    }
    return true;
}

// A list may also be a file's name, which then restricts nothing here.
Names hosts_in(const std::string& list) {
    const Strings names = contains(list, "/") ? Strings{} : expand_hosts(list);
    return {names.begin(), names.end()};
}

// The values of `keys_of` that only sound nodes have, with how many have each.
template <class Keys>
std::map<std::string, std::size_t> only_on_sound(const std::vector<NodeGroup>& groups, const Names& failing,
                                                 const Keys& keys_of) {
    std::map<std::string, std::size_t> counts;
    std::set<std::string> tainted;
    for (const NodeGroup& group : groups) {
        const bool fails =
            std::ranges::any_of(group.nodes, [&](const std::string& node) { return failing.contains(node); });
        for (const std::string& key : keys_of(group)) {
            if (fails) {
                tainted.insert(key);
            } else {
                counts[key] += group.nodes.size();
            }
        }
    }
    std::erase_if(counts, [&](const auto& entry) { return tainted.contains(entry.first); });
    return counts;
}

bool meets_constraint(const Strings& features, std::string_view constraint) {
    constexpr std::size_t longest = 4096;
    // With a count, only some of the job's nodes need the feature.
    return constraint.size() > longest || constraint.find_first_of("*!") != std::string_view::npos ||
           meets_terms(features, constraint);
}

}  // namespace

std::vector<NodeGroup> candidates(std::vector<NodeGroup> all, const Options& job) {
    const Strings partitions = split(option_of(job, "partition"), ',');
    const Names excluded = hosts_in(option_of(job, "exclude"));
    Names listed = hosts_in(option_of(job, "nodelist"));
    // With no count of nodes, Slurm adds as many as the tasks or the GPUs need.
    const auto exceeds_list = [&](const std::string& count) {
        return parse_integer(count.substr(count.rfind(':') + 1)).value_or(0) > std::ssize(listed);
    };
    if (const std::optional<long> most = node_range(job).most;
        most ? *most > std::ssize(listed)
             : exceeds_list(option_of(job, "ntasks")) || exceeds_list(option_of(job, "gpus"))) {
        listed.clear();  // the job gets others as well
    }
    for (NodeGroup& group : all) {
        // A reservation may bring its own partition.
        const bool is_asked = partitions.empty() ? group.is_default || job.contains("reservation")
                                                 : contains(partitions, group.partition);
        if (!is_asked || !meets_constraint(group.features, option_of(job, "constraint")) ||
            !has_gres(group, job)) {
            group.nodes.clear();
        }
        std::erase_if(group.nodes, [&](const std::string& node) {
            return excluded.contains(node) || (!listed.empty() && !listed.contains(node));
        });
    }
    std::erase_if(all, [](const NodeGroup& group) { return group.nodes.empty(); });
    return all;
}

Strings ways_to_avoid(const Strings& failing, const std::vector<NodeGroup>& groups, const Options& job) {
    const Names names(failing.begin(), failing.end());
    Strings options;
    const std::string constraint = option_of(job, "constraint");
    const auto features = only_on_sound(groups, names, [](const NodeGroup& group) { return group.features; });
    if (!features.empty() && constraint.find_first_of("[*") == std::string::npos) {
        const std::string& best =
            std::ranges::max_element(features, {}, [](const auto& entry) { return entry.second; })->first;
        const std::string kept = contains(constraint, "|") ? fmt::format("({})", constraint) : constraint;
        options.push_back("--constraint=" + shell_quote(meets_constraint({best}, constraint)
                                                            ? best
                                                            : fmt::format("{}&{}", kept, best)));
    }
    Strings partitions;
    for (const auto& [name, count] :
         only_on_sound(groups, names, [](const NodeGroup& group) { return Strings{group.partition}; })) {
        partitions.push_back(name);
    }
    if (!partitions.empty()) {
        options.push_back("--partition=" + shell_quote(join(partitions, ",")));
    }
    if (const std::string excluded = option_of(job, "exclude"); options.empty()) {
        options.push_back("--exclude=" +
                          shell_quote(fmt::format("{}{}{}", excluded, excluded.empty() ? "" : ",",
                                                  compress_hosts(failing))));
    }
    return options;
}

}  // namespace torch_env::slurm
