#include "program/activation.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/process.hpp"
#include "program/packages.hpp"
#include "script/search.hpp"

namespace torch_env::program {
namespace {

// getent knows the site's directory service, whichever way we were linked.
std::string home_of(const std::string& user) {
    const auto run =
        run_process({{"/usr/bin/getent", "passwd", "--", user}}, Deadline::in(std::chrono::seconds(5)));
    const Strings fields = split(run ? run->output : "", ':', Empty::keep);
    return fields.size() > 5 ? fields[5] : '~' + user;
}

Strings shell_scripts_in(const std::string& folder) {
    Strings scripts;
    for (const std::string& name : names_in(folder)) {
        if (name.ends_with(".sh")) {
            scripts.push_back(join_path(folder, name));
        }
    }
    return scripts;
}

// conda puts the new folder where the old one was, which need not be first.
void replace_on_path(Environment& environment, const std::string& old_prefix, const std::string& prefix) {
    Strings path = split(environment.find("PATH").value_or(std::string(default_path)), ':');
    const auto old = std::ranges::find(path, old_prefix + "/bin");
    if (old_prefix.empty() || old == path.end()) {
        path.insert(path.begin(), join_path(prefix, "bin"));
    } else {
        *old = join_path(prefix, "bin");
    }
    environment.set("PATH", join(path, ":"));
}

}  // namespace

bool steers_python(std::string_view name) {
    const auto starts_it = [name](std::string_view start) {
        return name[0] == start[0] && name.starts_with(start);
    };
    static const Strings starts =
        split("LD_ PYTHON EBPYTHON PYENV CONDA MAMBA MODULE LMOD HSA_OVERRIDE GLIBC_", ' ');
    return !name.empty() && (is_one_of(name, "PATH HOME IFS CDPATH BASH_ENV VIRTUAL_ENV SLURM_EXPORT_ENV") ||
                             std::ranges::any_of(starts, starts_it));
}

Strings steering(Strings scripts) {
    // Packages keep their backups in variables named CONDA_*.
    const auto steers = [](std::string_view name) {
        return steers_python(name) && !name.starts_with("CONDA") && name != "IFS";
    };
    std::erase_if(scripts, [&](const std::string& file) {
        return !script::may_change(read_file(file).value_or(""), steers);
    });
    return scripts;
}

std::string expand_path(std::string_view path, const Environment& environment) {
    std::string expanded;
    if (path.starts_with('~')) {
        const std::string user(path.substr(1, path.find('/') - 1));
        expanded = user.empty() ? environment.find("HOME").value_or("~") : home_of(user);
        path.remove_prefix(user.size() + 1);
    }
    for (std::size_t dollar = path.find('$'); dollar != std::string_view::npos; dollar = path.find('$')) {
        const bool has_braces = path.substr(dollar).starts_with("${");
        const std::string_view rest = path.substr(dollar + (has_braces ? 2 : 1));
        const std::string_view name(rest.begin(), std::ranges::find_if(rest, [](unsigned char letter) {
                                        return std::isalnum(letter) == 0 && letter != '_';
                                    }));
        const std::size_t length = std::min(name.size() + (has_braces ? 3 : 1), path.size() - dollar);
        expanded += path.substr(0, dollar);
        expanded += environment.find(name).value_or(std::string(path.substr(dollar, length)));
        path.remove_prefix(dollar + length);
    }
    return expanded.append(path);
}

std::string tidy_path(const std::string& directory, const std::string& path) {
    Strings parts = split(join_path(directory, path), '/');
    std::erase(parts, ".");
    const std::string tidy = '/' + join(parts, "/");
    return contains(parts, "..") ? real_path(tidy).value_or(tidy) : tidy;
}

bool is_same_folder(const std::string& one, const std::string& other) {
    return !one.empty() && !other.empty() &&
           (one == other || real_path(one).value_or(one) == real_path(other).value_or(other));
}

bool is_venv(const std::string& folder) {
    return !folder.empty() && exists(join_path(folder, "pyvenv.cfg"));
}

bool is_conda_prefix(const std::string& folder) {
    return !folder.empty() && is_directory(join_path(folder, "conda-meta"));
}

std::string installation_of_conda(const std::string& program) {
    return parent_path(parent_path(real_path(program).value_or(program)));
}

Strings conda_roots(const Environment& environment) {
    Strings roots{environment.get("MAMBA_ROOT_PREFIX")};
    for (const char* name : {"conda", "mamba"}) {
        if (const auto program = find_program(name, environment, "/")) {
            roots.push_back(installation_of_conda(*program));
        }
    }
    if (environment.has("CONDA_EXE")) {
        roots.push_back(installation_of_conda(environment.get("CONDA_EXE")));
    }
    for (const std::string& usual :
         split("miniforge3 miniconda3 anaconda3 mambaforge micromamba .local/share/mamba", ' ')) {
        roots.push_back(join_path(environment.get("HOME"), usual));
    }
    std::erase_if(roots,
                  [](const std::string& root) { return !root.starts_with('/') || !is_directory(root); });
    return roots;
}

Strings conda_settings(const Strings& roots, const Environment& environment) {
    const std::string home = environment.get("HOME");
    Strings folders{home + "/.conda", home + "/.config/conda"};
    if (environment.has("XDG_CONFIG_HOME")) {
        folders.push_back(environment.get("XDG_CONFIG_HOME") + "/conda");
    }
    if (environment.has("CONDA_PREFIX")) {
        folders.push_back(environment.get("CONDA_PREFIX"));
    }
    folders.insert(folders.end(), roots.begin(), roots.end());
    folders.insert(folders.end(), {"/var/lib/conda", "/etc/conda"});
    Strings files{environment.get("CONDARC"), home + "/.condarc", home + "/.mambarc"};
    for (const std::string& folder : folders) {
        files.insert(files.end(), {folder + "/.condarc", folder + "/condarc"});
        for (const std::string& name : names_in(folder + "/condarc.d")) {
            files.push_back(fmt::format("{}/condarc.d/{}", folder, name));
        }
    }
    std::erase_if(files, [](const std::string& file) { return !is_plain_file(file); });
    return files;
}

Strings envs_dirs_in(const std::string& file) {
    Strings folders;
    bool in_list = false;
    for (const std::string& line : split_lines(read_file(file).value_or(""))) {
        const std::string text =
            replace_all(replace_all(trim(line.substr(0, line.find(" #"))), "\"", ""), "'", "");
        if (in_list && text.starts_with('-')) {
            folders.emplace_back(trim(text.substr(1)));
        } else if (!text.empty() && !text.starts_with('#')) {
            in_list = text.starts_with("envs_dirs:") || text.starts_with("envs_path:");
            const std::size_t open = text.find('[');
            for (const std::string& entry :
                 in_list&& open != std::string::npos
                     ? split(text.substr(open + 1, text.rfind(']') - open - 1), ',')
                     : Strings{}) {
                folders.emplace_back(trim(entry));
            }
        }
    }
    return folders;
}

Strings conda_folders(const Strings& roots, const Environment& environment) {
    Strings folders = split(
        fmt::format("{}:{}", environment.get("CONDA_ENVS_PATH"), environment.get("CONDA_ENVS_DIRS")), ':');
    for (const std::string& root : roots) {
        folders.push_back(join_path(root, "envs"));
    }
    folders.push_back(join_path(environment.get("HOME"), ".conda/envs"));
    for (const std::string& file : conda_settings(roots, environment)) {
        for (const std::string& folder : envs_dirs_in(file)) {
            folders.push_back(expand_path(folder, environment));
        }
    }
    return folders;
}

Strings listed_by_conda(const Environment& environment) {
    Strings prefixes;
    const std::string list = environment.get("HOME") + "/.conda/environments.txt";
    for (const std::string& line : split_lines(read_file(list).value_or(""))) {
        if (trim(line).starts_with('/')) {
            prefixes.push_back(tidy_path("", std::string(trim(line))));
        }
    }
    return prefixes;
}

Strings conda_environments_named(const std::string& name, const Strings& roots,
                                 const Environment& environment) {
    Strings candidates;
    for (const std::string& folder : conda_folders(roots, environment)) {
        candidates.push_back(join_path(folder, name));
    }
    std::ranges::copy(listed_by_conda(environment), std::back_inserter(candidates));
    Strings found;
    for (const std::string& prefix : candidates) {
        const auto is_it = [&prefix](const std::string& other) { return is_same_folder(prefix, other); };
        if (file_name(prefix) == name && is_conda_prefix(prefix) && std::ranges::none_of(found, is_it)) {
            found.push_back(prefix);
        }
    }
    return found;
}

Patch conda_variables(const std::string& prefix) {
    const auto read = [](const std::string& path) {
        return nlohmann::json::parse(read_file(path).value_or(""), nullptr, false);
    };
    std::vector<nlohmann::json> tables;
    const std::string folder = join_path(prefix, "etc/conda/env_vars.d");
    for (const std::string& name : names_in(folder)) {
        tables.push_back(read(join_path(folder, name)));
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

Strings conda_scripts(const std::string& prefix, const Environment& environment) {
    const std::string old = environment.get("CONDA_PREFIX");
    Strings scripts =
        old.empty() || old == prefix ? Strings{} : shell_scripts_in(old + "/etc/conda/deactivate.d");
    std::ranges::reverse(scripts);
    std::ranges::copy(shell_scripts_in(prefix + "/etc/conda/activate.d"), std::back_inserter(scripts));
    return scripts;
}

std::string conda_environment_below(const Environment& environment) {
    const long level = parse_integer(environment.get("CONDA_SHLVL")).value_or(0);
    return level > 1 ? environment.get(fmt::format("CONDA_PREFIX_{}", level - 1)) : "";
}

void leave_conda(Environment& environment) {
    const std::string old = environment.get("CONDA_PREFIX");
    const std::string below = conda_environment_below(environment);
    const long level = parse_integer(environment.get("CONDA_SHLVL")).value_or(0);
    if (old.empty() || level < 1) {
        return;
    }
    for (const auto& variable : conda_variables(old)) {
        environment.unset(variable.first);
    }
    const std::string stacked = fmt::format("CONDA_STACKED_{}", level);
    if (below.empty() || environment.has(stacked)) {
        Strings path = split(environment.get("PATH"), ':', Empty::keep);
        const auto own = std::ranges::find(path, old + "/bin");
        path.erase(own, own + (own == path.end() ? 0 : 1));
        environment.set("PATH", join(path, ":"));
    } else {
        replace_on_path(environment, old, below);
    }
    environment.apply({{"CONDA_SHLVL", std::to_string(level - 1)},
                       {stacked, std::nullopt},
                       {fmt::format("CONDA_PREFIX_{}", level - 1), std::nullopt},
                       {"CONDA_PREFIX", std::nullopt},
                       {"CONDA_DEFAULT_ENV", std::nullopt}});
    if (!below.empty()) {
        environment.apply({{"CONDA_PREFIX", below}, {"CONDA_DEFAULT_ENV", conda_name_of(below)}});
        environment.apply(conda_variables(below));
    }
}

std::string conda_name_of(const std::string& prefix) {
    return is_directory(prefix + "/condabin")         ? "base"
           : file_name(parent_path(prefix)) == "envs" ? file_name(prefix)
                                                      : prefix;
}

void enter_venv(const std::string& prefix, Environment& environment) {
    environment.set("VIRTUAL_ENV", prefix);
    environment.set("PATH", fmt::format("{}/bin:{}", prefix,
                                        environment.find("PATH").value_or(std::string(default_path))));
    environment.unset("PYTHONHOME");
}

void enter_conda(const std::string& prefix, const std::string& name, Environment& environment) {
    const std::string old = environment.get("CONDA_PREFIX");
    replace_on_path(environment, old, prefix);
    if (old != prefix) {
        // `conda deactivate` finds its way back by these.
        const long level =
            old.empty() ? 0 : std::clamp(parse_integer(environment.get("CONDA_SHLVL")).value_or(1), 1L, 999L);
        environment.set("CONDA_SHLVL", std::to_string(level + 1));
        if (level > 0) {
            environment.set(fmt::format("CONDA_PREFIX_{}", level), old);
            for (const auto& variable : conda_variables(old)) {
                environment.unset(variable.first);
            }
        }
    }
    environment.set("CONDA_PREFIX", prefix);
    environment.set("CONDA_DEFAULT_ENV", name);
    environment.apply(conda_variables(prefix));
}

}  // namespace torch_env::program
