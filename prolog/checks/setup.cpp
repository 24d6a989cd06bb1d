#include "checks/setup.hpp"

namespace torch_env::checks {
namespace {

// Lmod wraps its message over many lines and follows it with advice for people at a prompt.
std::string gist_of(const std::string& messages) {
    constexpr std::size_t longest = 300;
    Strings words;
    for (const std::string& line : split_lines(messages)) {
        const std::string_view text = trim(line);
        if (text.starts_with("Please check") || text.starts_with("While processing") ||
            text.starts_with("stack traceback")) {
            break;
        }
        const Strings more = split(replace_all(text, "\t", " "), ' ');
        words.insert(words.end(), more.begin(), more.end());
    }
    const std::string gist = join(words, " ");
    return gist.size() > longest ? gist.substr(0, longest) + "..." : gist;
}

Finding load_failure(const profile::LoadFailure& failure, const std::string& site_file) {
    Finding finding{"module.load-failed", Basis::proof,
                    concat("the profile's ", failure.module, " does not load")};
    finding.culprit = Culprit::site;
    finding.evidence.push_back(failure.file.empty() ? Evidence{"named_in", site_file}
                                                    : Evidence{"file", failure.file});
    finding.evidence.push_back({"message", gist_of(failure.messages)});
    if (!failure.nearest.empty()) {
        finding.evidence.push_back({"nearest", join(failure.nearest, ", ")});
    }
    return finding;
}

}  // namespace

Finding site_mistake(const std::string& message) {
    return {"site.config",
            Basis::proof,
            "the site's configuration has a mistake; please tell its administrators",
            {{"mistake", message}},
            {},
            Culprit::site};
}

Finding unknown_profile(const std::string& name, const Strings& offered, const Strings& standard) {
    constexpr std::size_t longest_shown = 80;
    Strings candidates = offered;
    if (offered.size() < 2) {  // cpu alone: the modules may be visible only on the compute nodes
        candidates.insert(candidates.end(), standard.begin(), standard.end());
    }
    candidates.insert(candidates.end(), {"auto", "none"});
    const std::string shown = name.substr(0, longest_shown);
    const Strings nearest = nearest_names(shown, candidates, 3);
    return {"profile.unknown",
            Basis::proof,
            concat("there is no profile '", shown, shown == name ? "'" : "...'"),
            {{"nearest", join(nearest, ", ")}},
            {{"--torch-env=" + nearest.front()}, {"torch-env list", false, "shows them all"}}};
}

Finding several_profiles(const Strings& names) {
    return {"profile.heterogeneous",
            Basis::policy,
            concat("the job's components name different profiles (", join(names, ", "),
                   "), and Slurm gives all of them the last"),
            {},
            {{"--torch-env=auto", false,
              "once, in their place: each component then gets what its own torch needs"}}};
}

Finding no_toolkit(const profile::Profile& profile, const Strings& offered) {
    return {"profile.no-toolkit",
            Basis::policy,
            concat("no module here provides ", stack_name(profile.platform.stack), ' ',
                   profile.platform.release, " or a newer release of the same major"),
            {{"offered", join(offered, ", ")}}};
}

Findings check_modules(const profile::Choice& choice, const std::string& site_file) {
    Findings findings;
    // The later ones usually fail for want of the first.
    if (!choice.failures.empty()) {
        findings.add(load_failure(choice.failures.front(), site_file));
    }
    for (const auto& [id, text] : choice.notes) {
        findings.add({id, Basis::note, text});
    }
    return findings;
}

}  // namespace torch_env::checks
