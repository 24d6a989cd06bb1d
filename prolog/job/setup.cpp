#include "job/setup.hpp"

#include "core/check.hpp"
#include "profile/module_tree.hpp"

namespace torch_env {

const Check site_config({
    .id = "site.config",
    .needs = Needs::profile,
    .way_around = WayAround::warn_mode,
    .text = R"(
`site.lua` has a mistake, so the profile cannot be worked out. The report gives the file and the line, and the exit
code is 70. Jobs without `--torch-env` are not affected.

Only the administrators can mend it; the next job reads the file afresh. Until then, load the modules by hand and
leave the option out, or add `--torch-check=warn` to run with no modules loaded for you. Where
`plugstack.conf` has `mode=warn`, that is what happens anyway.)",
});

const Check profile_heterogeneous({
    .id = "profile.heterogeneous",
    .needs = Needs::profile,
    .way_around = WayAround::none,
    .text = R"(
The components of a heterogeneous job name different profiles. Slurm keeps one value of a plugin's option for the
whole job, so all of them would get the last.

Name the profile once. With `--torch-env=auto`, each component gets the modules of the torch that it finds.)",
});

const Check profile_no_toolkit({
    .id = "profile.no-toolkit",
    .needs = Needs::profile,
    .way_around = WayAround::none,
    .text = R"(
`torch-env resolve` found no module for the profile's release of CUDA, ROCm or CANN, nor for a newer release of the
same major, and the system has none of its own. A job is not refused for this alone, since its torch may bring its
own libraries.

Pick a profile from `torch-env list`. If the module is there under an unusual name, or only after another is
loaded, the administrators can name it in `site.lua`.)",
});

const Check module_load_failed({
    .id = "module.load-failed",
    .needs = Needs::profile,
    .text = R"(
A module of the profile does not load even with nothing else loaded: it does not exist on this node, its file has a
mistake, or the module command is missing or did not finish in time. The exit code is 70, and the report names the
file at fault. If your torch loads without the module, or the step needs none, as `srun hostname` does not, this is only a warning. It is only a note for a cuDNN that the
job may not need, and for a folder of modules that you may not read.

Send the report to the administrators.)",
});

const Check module_nearest({
    .id = "module.nearest",
    .needs = Needs::profile,
    .text = R"(
The site has no toolkit of the profile's release, so the nearest newer release of the same major was loaded. Its
libraries serve a torch built for the older one.)",
});

const Check module_swapped({
    .id = "module.swapped",
    .needs = Needs::profile,
    .text = R"(
One of your modules could not serve the profile and was replaced in this job: a toolkit of another major or of an
older release, a cuDNN built for another CUDA or of the wrong major, or a gcc whose libstdc++ is too old. Your login
shell is not changed. To be rid of the note, stop loading that module.)",
});

const Check module_kept({
    .id = "module.kept",
    .needs = Needs::profile,
    .text = R"(
The profile names a module of which you have another version loaded. Yours stays. Unload it before you submit if
you want the profile's.)",
});

const Check module_borrowed({
    .id = "module.borrowed",
    .needs = Needs::profile,
    .text = R"(
A module of the profile could not be loaded beside yours: they conflict, or one of yours would have been unloaded,
downgraded or left inactive. It was not loaded, and only its library folders were put first on `LD_LIBRARY_PATH`.
Its programs, such as `nvcc` or `g++`, are not on `PATH`.)",
});

const Check module_compiler({
    .id = "module.compiler",
    .needs = Needs::profile,
    .text = R"(
No gcc module has a new enough libstdc++ and is also accepted by this CUDA's `nvcc`. Running comes first, so the
oldest gcc with the libstdc++ that PyTorch needs was loaded. To compile CUDA code in this job, give `nvcc` an older compiler with
`-ccbin`.)",
});

const Check profile_default_gres({
    .id = "profile.default-gres",
    .needs = Needs::profile,
    .text = R"(
The job asked for no accelerator, and the site gives this profile a `default_gres`. The note says that it was added to
the job, or why it was not.

Ask for devices yourself with `--gres`, or for none with `--gres=none`.)",
});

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
    Finding finding{module_load_failed, Basis::proof,
                    fmt::format("the profile's {} does not load", failure.module)};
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
    return {site_config,
            Basis::proof,
            "the site's configuration has a mistake; please tell its administrators",
            {{"mistake", message}},
            {},
            Culprit::site};
}

Finding several_profiles(const Strings& names) {
    return {
        profile_heterogeneous,
        Basis::policy,
        fmt::format("the job's components name different profiles ({}), and Slurm gives all of them the last",
                    join(names, ", ")),
        {},
        {{"--torch-env=auto", false,
          "once, in their place: each component then gets what its own torch needs"}}};
}

Finding gres_was_added(const std::string& gres) {
    return {profile_default_gres, Basis::note,
            fmt::format("added --gres={}, the profile's default (--gres=none asks for none)", gres)};
}

Finding gres_was_withheld(const std::string& gres, const std::string& why) {
    return {profile_default_gres, Basis::note, fmt::format("did not add --gres={}: {}", gres, why)};
}

Finding no_toolkit(const profile::Profile& profile, const Strings& offered, const Environment& environment) {
    Finding finding{profile_no_toolkit,
                    Basis::policy,
                    fmt::format("no module here provides {} {} or a newer release of the same major",
                                stack_name(profile.platform.stack), profile.platform.release),
                    {{"offered", join(offered, ", ")}}};
    profile::ModuleTree tree(true);
    tree.modules(environment.list("MODULEPATH"));
    if (const std::string folder = tree.passed_over(); !folder.empty()) {
        finding.evidence.push_back({"not_searched", folder});
    }
    return finding;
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

}  // namespace torch_env
