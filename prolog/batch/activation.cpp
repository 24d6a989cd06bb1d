#include "batch/activation.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "batch/variables.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

// Whether a line of shell may assign a variable that steers Python, or bring in other lines.
bool may_steer(const std::string& line) {
    const std::string_view text = trim(line);
    if (text.starts_with('#')) {
        return false;
    }
    for (const char* command : {"source ", ". ", "module ", "ml ", "cd "}) {
        if (text.starts_with(command)) {
            return true;
        }
    }
    std::string name;
    for (const char letter : fmt::format("{} ", text)) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
            name += letter;
            continue;
        }
        // Packages keep their backups in variables named CONDA_*.
        const bool changes = letter == '=' || letter == ',' || text.starts_with("unset ");
        if (changes && steers_python(name) && !name.starts_with("CONDA") && name != "IFS") {
            return true;
        }
        name.clear();
    }
    return false;
}

Strings steering_scripts(const std::string& folder) {
    Strings scripts;
    for (const DirectoryEntry& entry : list_directory(folder).value_or(std::vector<DirectoryEntry>{})) {
        const std::string path = join_path(folder, entry.name);
        if (path.ends_with(".sh") &&
            std::ranges::any_of(split_lines(read_file(path).value_or("")), may_steer)) {
            scripts.push_back(path);
        }
    }
    return scripts;
}

bool is_conda_prefix(const std::string& path) {
    return is_directory(join_path(path, "conda-meta"));
}

Strings environment_folders(const std::string& root, const Environment& environment) {
    const std::string home = environment.get("HOME");
    Strings folders = split(
        fmt::format("{}:{}", environment.get("CONDA_ENVS_PATH"), environment.get("CONDA_ENVS_DIRS")), ':');
    folders.insert(folders.end(), {join_path(root, "envs"), join_path(home, ".conda/envs")});
    for (const std::string& file :
         {join_path(home, ".condarc"), join_path(root, ".condarc"), environment.get("CONDARC")}) {
        bool in_list = false;
        for (const std::string& line : split_lines(read_file(file).value_or(""))) {
            const std::string text = replace_all(replace_all(trim(line), "\"", ""), "'", "");
            if (in_list && text.starts_with('-')) {
                folders.push_back(
                    replace_all(replace_all(trim(text.substr(1)), "~/", home + '/'), "$HOME", home));
            } else if (!text.empty() && !text.starts_with('#')) {
                in_list = text.starts_with("envs_dirs:");
            }
        }
    }
    return folders;
}

Result<std::string> find_named(const std::string& name, const std::string& root,
                               const Environment& environment) {
    Strings candidates;
    for (const std::string& folder : environment_folders(root, environment)) {
        candidates.push_back(join_path(folder, name));
    }
    const auto first = std::ranges::find_if(candidates, is_conda_prefix);
    if (first == candidates.end()) {
        return failure(ErrorKind::missing, "no conda environment of that name is in the usual places");
    }
    const std::string found = *first;
    // conda lists here all that it has made, also in folders that settings unknown to us name.
    const std::string known = join_path(environment.get("HOME"), ".conda/environments.txt");
    std::ranges::copy(split_lines(read_file(known).value_or("")), std::back_inserter(candidates));
    for (const std::string& other : candidates) {
        if (file_name(other) == name && is_conda_prefix(other) &&
            real_path(other).value_or("") != real_path(found).value_or("")) {
            return failure(ErrorKind::other, "several conda environments have that name");
        }
    }
    return found;
}

// From packages, and from `conda env config vars set`.
Patch conda_variables(const std::string& prefix) {
    const auto read = [](const std::string& path) {
        return nlohmann::json::parse(read_file(path).value_or(""), nullptr, false);
    };
    std::vector<nlohmann::json> tables;
    const std::string folder = join_path(prefix, "etc/conda/env_vars.d");
    for (const DirectoryEntry& entry : list_directory(folder).value_or(std::vector<DirectoryEntry>{})) {
        tables.push_back(read(join_path(folder, entry.name)));
    }
    if (const auto state = read(join_path(prefix, "conda-meta/state")); state.is_object()) {
        tables.push_back(state.value("env_vars", nlohmann::json()));
    }
    Patch variables;
    for (const nlohmann::json& table : tables) {
        for (const auto& [name, value] : table.items()) {
            if (table.is_object() && value.is_string() && value != "***unset***") {
                variables[name] = value.get<std::string>();
            }
        }
    }
    return variables;
}

// conda puts the new folder where the old one was, which need not be first.
void replace_on_path(Environment& environment, const std::string& old_prefix, const std::string& prefix) {
    Strings path = environment.list("PATH");
    const auto old = std::ranges::find(path, old_prefix + "/bin");
    if (old_prefix.empty() || old == path.end()) {
        path.insert(path.begin(), join_path(prefix, "bin"));
    } else {
        *old = join_path(prefix, "bin");
    }
    environment.set("PATH", join(path, ":"));
}

}  // namespace

bool is_venv_script(const std::string& path) {
    return path.ends_with("/bin/activate") && exists(join_path(parent_path(parent_path(path)), "pyvenv.cfg"));
}

Result<Activation> activate_venv(const std::string& script, const Environment& environment) {
    const std::string folder = parent_path(parent_path(script));
    const std::string real = real_path(folder).value_or(folder);
    Activation activation{real, environment};
    Strings named;
    for (const std::string& line : split_lines(read_file(script).value_or(""))) {
        if (contains(line, "VIRTUAL_ENV=") && contains(line, "/") && !contains(line, "$")) {
            named.push_back(
                replace_all(replace_all(trim(line.substr(line.find('=') + 1)), "\"", ""), "'", ""));
        }
        const bool is_stock = contains(line, "VIRTUAL_ENV=") || contains(line, "_OLD_VIRTUAL") ||
                              contains(line, "unset VIRTUAL_ENV") || contains(line, "unset PYTHONHOME") ||
                              line.starts_with("PATH=\"$VIRTUAL_ENV/");
        if (!is_stock && may_steer(line) && (line.starts_with(' ') || line.starts_with('\t'))) {
            return failure(ErrorKind::other, "the venv's activate script has been edited");
        }
        const bool exports = line.starts_with("export ") && contains(line, "=");
        activation.added += !is_stock && (may_steer(line) || exports) ? line + '\n' : "";
    }
    // The script has the path that the venv was made at, which leads elsewhere once it is copied or moved.
    if (!named.empty()) {
        activation.prefix = named.back();
        if (real_path(activation.prefix).value_or("") != real) {
            return failure(ErrorKind::other, "the activate script is for a venv in another folder");
        }
    }
    activation.environment.set("VIRTUAL_ENV", activation.prefix);
    activation.environment.set("PATH", fmt::format("{}/bin:{}", activation.prefix, environment.get("PATH")));
    activation.environment.unset("PYTHONHOME");
    return activation;
}

std::string conda_root_of(const std::string& path) {
    for (const std::string_view ending :
         {"/bin/activate", "/etc/profile.d/conda.sh", "/etc/profile.d/mamba.sh"}) {
        if (path.ends_with(ending)) {
            std::string root = path.substr(0, path.size() - ending.size());
            return is_conda_prefix(root) && exists(root + "/etc/profile.d/conda.sh") ? root : "";
        }
    }
    return "";
}

Result<Activation> activate_conda(const std::string& name, const std::string& root,
                                  const Environment& environment, const std::string& directory) {
    Result<std::string> prefix = contains(name, "/") ? join_path(directory, name)
                                 : name == "base"    ? root
                                                     : find_named(name, root, environment);
    if (!prefix) {
        return failure(prefix.error());
    }
    if (!is_conda_prefix(*prefix)) {
        return failure(ErrorKind::missing, "the folder is not a conda environment yet");
    }
    const std::string old = environment.get("CONDA_PREFIX");
    if (!old.empty() && old != *prefix &&
        (!steering_scripts(old + "/etc/conda/deactivate.d").empty() || !conda_variables(old).empty())) {
        return failure(ErrorKind::other, "leaving the active conda environment changes variables");
    }
    Activation activation{*prefix, environment, steering_scripts(*prefix + "/etc/conda/activate.d")};
    replace_on_path(activation.environment, old, *prefix);
    activation.environment.set("CONDA_PREFIX", *prefix);
    activation.environment.set("CONDA_DEFAULT_ENV", name);
    activation.environment.apply(conda_variables(*prefix));
    return activation;
}

}  // namespace torch_env::batch
