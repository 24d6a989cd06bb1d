#include "batch/activation.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "program/activation.hpp"

namespace torch_env::batch {
namespace {

Result<std::string> find_named(const std::string& name, const std::string& root,
                               const Environment& environment) {
    const Strings found = program::conda_environments_named(name, {root}, environment);
    const auto holds_it = [&](const std::string& folder) { return join_path(folder, name) == found.front(); };
    if (found.empty() || std::ranges::none_of(program::conda_folders({root}, environment), holds_it)) {
        return failure(ErrorKind::missing, "no conda environment of that name is in the usual places");
    }
    if (found.size() > 1) {
        return failure(ErrorKind::other, "several conda environments have that name");
    }
    return found.front();
}

}  // namespace

std::string conda_root_of(const std::string& path) {
    for (const std::string_view ending :
         {"/bin/activate", "/etc/profile.d/conda.sh", "/etc/profile.d/mamba.sh"}) {
        if (path.ends_with(ending)) {
            std::string root = path.substr(0, path.size() - ending.size());
            return program::is_conda_prefix(root) && exists(root + "/etc/profile.d/conda.sh") ? root : "";
        }
    }
    return "";
}

Result<Activation> activate_conda(const std::string& name, const std::string& root,
                                  const Environment& environment, const std::string& directory) {
    Result<std::string> prefix = contains(name, "/")            ? join_path(directory, name)
                                 : is_one_of(name, "base root") ? root
                                                                : find_named(name, root, environment);
    if (!prefix) {
        return failure(prefix.error());
    }
    if (!program::is_conda_prefix(*prefix)) {
        return failure(ErrorKind::missing, "the folder is not a conda environment yet");
    }
    Activation activation{*prefix, environment,
                          program::steering(program::conda_scripts(*prefix, environment))};
    if (!activation.scripts.empty() && file_name(parent_path(activation.scripts.front())) == "deactivate.d") {
        return failure(ErrorKind::other, "leaving the active conda environment changes variables");
    }
    program::enter_conda(*prefix, name, activation.environment);
    return activation;
}

}  // namespace torch_env::batch
