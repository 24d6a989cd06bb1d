#include "job/unknown_name.hpp"

#include "core/check.hpp"
#include "core/files.hpp"
#include "job/named_environment.hpp"
#include "job/nearest_path.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"

namespace torch_env {
namespace {

const Check profile_unknown({
    .id = "profile.unknown",
    .needs = Needs::profile,
    .way_around = WayAround::none,
    .text = R"(
The name given to `--torch-env` is not one of the site's profiles, nor a name that implies a platform (`cu121`
for CUDA 12.1, `rocm6.2`, `cann8.0.rc1`, `cpu` or `auto`), nor the folder of a venv or a conda environment, nor the
name of exactly one conda environment. A name such as `cu999`, of a CUDA release that does not exist and that no
module here provides, is unknown too. Letter case matters only for an environment.

Run `torch-env list` to see the profiles that this site offers, or give the environment's folder.)",
});

// The user's environments, by what they would type for each.
Strings environments_at_hand(const std::string& name, const Request& request) {
    const Environment& environment = request.environment;
    Strings prefixes{join_path(request.directory, ".venv"), join_path(request.directory, "venv")};
    std::ranges::copy(program::listed_by_conda(environment), std::back_inserter(prefixes));
    Strings folders = program::conda_folders(program::conda_roots(environment), environment);
    folders.push_back(is_path(name) ? parent_path(folder_meant(name, request))
                                    : environment.get("HOME") + "/envs");
    for (const std::string& folder : folders) {
        for (const std::string& entry : names_in(folder)) {
            prefixes.push_back(join_path(folder, entry));
        }
    }
    Strings found;
    for (const std::string& prefix : prefixes) {
        if (!contains(found, prefix) && is_environment(prefix)) {
            found.push_back(prefix);
        }
    }
    return found;
}

}  // namespace

Finding unknown_name(const std::string& name, const Request& request, const Strings& offered,
                     const Strings& standard) {
    const std::size_t longest_shown = is_path(name) ? 400 : 80;
    const std::string shown = name.size() > longest_shown ? name.substr(0, longest_shown) + "..." : name;
    Finding finding{profile_unknown, Basis::proof, fmt::format("there is no profile '{}'", shown)};
    Strings nearest = environments_called(name, request);
    if (nearest.size() > 1) {
        finding.summary = fmt::format("several conda environments are called '{}'", shown);
    } else {
        // Never `cpu`: a job that is given it by mistake runs, slowly.
        Strings names = offered;
        if (offered.size() < 2) {  // cpu alone: the modules may be visible only on the compute nodes
            names.insert(names.end(), standard.begin(), standard.end());
        }
        std::erase(names, "cpu");
        const Strings prefixes = environments_at_hand(name, request);
        std::ranges::transform(prefixes, std::back_inserter(names), file_name);
        const std::string folder = folder_meant(shown, request);
        const std::string typed = is_path(name) ? file_name(folder) : shown;
        nearest = names_within((typed.size() + 1) / 2, typed, names);
        for (std::string& near : nearest) {
            const auto prefix = std::ranges::find(prefixes, near, file_name);
            near = prefix == prefixes.end() ? near : *prefix;
        }
        if (is_path(name)) {
            finding.summary = is_directory(folder)
                                  ? folder + " is not an environment: it has no pyvenv.cfg and no conda-meta"
                                  : "there is no environment at " + folder;
        } else if (const Strings listed = program::listed_by_conda(request.environment);
                   std::ranges::count(listed, name, file_name) > 0) {
            finding.evidence.push_back(
                {"gone", *std::ranges::find(listed, name, file_name) + "  (in ~/.conda/environments.txt)"});
        }
        if (nearest.empty() && !prefixes.empty()) {
            finding.evidence.push_back({"you_have", join(nearest_names(shown, prefixes, 3), ", ")});
        }
    }
    for (const char* variable : {"SBATCH_TORCH_ENV", "SALLOC_TORCH_ENV", "SLURM_TORCH_ENV"}) {
        if (trim(request.environment.get(variable)) == name) {
            finding.evidence.push_back({"named_by", variable});
        }
    }
    if (nearest.empty()) {
        finding.fixes = {{"--torch-env=auto", false, "takes the profile from the torch that the job finds"}};
    } else {
        finding.evidence.push_back({"nearest", join(nearest, ", ")});
        finding.fixes = {{"--torch-env=" + shell_quote(nearest.front())}};
    }
    if (!is_path(name)) {
        finding.fixes.push_back({"torch-env list", false, "shows the site's profiles"});
    }
    return finding;
}

Finding allow_for_nodes(Finding finding, const Request& request, bool waits) {
    const std::string name = request.profile.value_or("");
    if (finding.id != profile_unknown || !is_path(name)) {
        return finding;
    }
    const std::string folder = folder_meant(name, request);
    const bool is_in_view = is_inside(folder, request.environment.find("HOME").value_or(request.directory)) ||
                            (is_inside(folder, request.directory) && is_directory(request.directory));
    if (waits || !is_in_view) {
        finding.cast_doubt(waits ? "the job starts later, and it may be there by then"
                                 : "the nodes may have it");
    }
    return finding;
}

}  // namespace torch_env
