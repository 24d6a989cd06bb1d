#include "slurm/request.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace torch_env::slurm {
namespace {

std::string without_brackets(std::string_view text) {
    std::string kept;
    bool inside = false;
    for (const char letter : text) {
        if (letter == '(' || letter == ')') {
            inside = letter == '(';
        } else if (!inside) {
            kept += letter;
        }
    }
    return kept;
}

// 2, or 10G. A type such as 2080ti or 1g.5gb is no count.
std::optional<long> parse_count(std::string_view word) {
    const bool scaled = !word.empty() && contains("kmgtp", word.substr(word.size() - 1));
    const auto count = parse_integer(scaled ? word.substr(0, word.size() - 1) : word);
    return count && scaled ? std::optional(std::min(*count, 1L << 30U) * 1024) : count;
}

bool is_accelerator(const Gres& gres) {
    constexpr std::array others{"cpu",       "license", "mem",  "tmp",         "scratch",
                                "disk",      "ssd",     "nvme", "local",       "spool",
                                "bandwidth", "nic",     "hca",  "craynetwork", "lustre"};
    return std::ranges::none_of(others, [&](const char* other) { return contains(gres.name, other); });
}

// The GPU options leave out the name: --gpus=a100:2.
std::vector<Gres> parse_gpus(std::string_view list) {
    std::vector<Gres> all;
    for (const std::string& entry : split(list, ',')) {
        const Strings words = split(replace_all(entry, "=", ":"), ':');
        all.push_back({"gpu", words.empty() ? 0 : parse_count(words.back()).value_or(1)});
    }
    return all;
}

}  // namespace

std::string option_of(const Options& job, const std::string& name) {
    const auto found = job.find(name);
    return found == job.end() ? "" : found->second;
}

NodeRange node_range(const Options& job) {
    const Strings ends = split(option_of(job, "nodes"), '-');
    return ends.empty() ? NodeRange{} : NodeRange{parse_integer(ends.front()), parse_integer(ends.back())};
}

std::vector<Gres> parse_gres(std::string_view list) {
    std::vector<Gres> all;
    for (const std::string& entry : split(without_brackets(to_lower(list)), ',')) {
        Strings words = split(replace_all(replace_all(trim(entry), "=", ":"), "/", ":"), ':');
        if (!words.empty() && words.front() == "gres") {
            words.erase(words.begin());
        }
        if (!words.empty()) {
            const long count = words.size() > 1 ? parse_count(words.back()).value_or(1) : 1;
            all.push_back({words.front(), words.front() == "none" ? 0 : count});
        }
    }
    return all;
}

Asked accelerators_asked(const Options& options) {
    Asked asked = Asked::nothing;
    for (const auto& [name, value] : options) {
        const bool names_gres = name == "gres" || name == "tres-per-task";
        if (!names_gres && name != "gpus" && !name.starts_with("gpus-per-")) {
            continue;
        }
        for (const Gres& gres : names_gres ? parse_gres(value) : parse_gpus(value)) {
            if (is_accelerator(gres)) {
                asked = std::max(asked, gres.count > 0 ? Asked::some : Asked::zero);
            }
        }
    }
    return asked;
}

std::string with_default_gres(std::string_view gres, std::string_view default_gres) {
    Strings entries;
    // The client hands its own option back with a prefix that it does not accept.
    for (const std::string& entry : split(fmt::format("{},{}", gres, default_gres), ',')) {
        entries.push_back(entry.starts_with("gres:") || entry.starts_with("gres/") ? entry.substr(5) : entry);
    }
    return join(entries, ",");
}

}  // namespace torch_env::slurm
