#include "program/install.hpp"

#include "core/files.hpp"
#include "program/activation.hpp"
#include "program/pasting.hpp"

namespace torch_env::program {
namespace {

std::string quoted(const Strings& words) {
    Strings safe;
    for (const std::string& word : words) {
        safe.push_back(shell_quote(word));
    }
    return join(safe, " ");
}

Strings pip_command(const Interpreter& interpreter, const std::string& action) {
    if (interpreter.kind == EnvironmentKind::uv) {
        return {"uv", "pip", action, "--python", interpreter.executable};
    }
    return {interpreter.executable, "-m", "pip", action};
}

// The system's own tools depend on its Python, so packages go into a new environment.
std::string new_venv_command(const Interpreter& interpreter, std::string_view option) {
    const std::string folder = free_path(
        join_path(interpreter.directory.empty() ? working_directory() : interpreter.directory, "venv"));
    return fmt::format("mkdir {} && {} -m venv {}{} && source {}", path_word(folder),
                       path_word(interpreter.executable), option, path_word(folder),
                       path_word(folder + "/bin/activate"));
}

std::string requirement_name(const std::string& requirement) {
    return requirement.substr(0, requirement.find_first_of(" [<>=!~@"));
}

// conda calls torch pytorch.
std::string conda_spelling(const std::string& requirement) {
    return requirement_name(requirement) == "torch" ? "py" + requirement : requirement;
}

// The uv project or pixi workspace that an environment belongs to.
struct Project {
    std::string tool;
    std::string manifest;
    std::string environment;  // pixi's name for it

    Strings command(const std::string& action) const {
        return tool == "uv" ? Strings{tool, action, "--project", parent_path(manifest)}
                            : Strings{tool, action, "--manifest-path", manifest};
    }
    // `pixi add` installs only the default environment.
    std::string line(const Strings& words) const {
        return tool == "uv" || environment == "default"
                   ? quoted(words)
                   : fmt::format("{} && {} -e {}", quoted(words), quoted(command("install")),
                                 shell_quote(environment));
    }
};

std::optional<Project> project_of(const Interpreter& interpreter) {
    const std::string above = parent_path(interpreter.prefix);
    if (above.ends_with("/.pixi/envs")) {
        const std::string root = parent_path(parent_path(above));
        return Project{"pixi", root + (exists(root + "/pixi.toml") ? "/pixi.toml" : "/pyproject.toml"),
                       file_name(interpreter.prefix)};
    }
    if (interpreter.kind == EnvironmentKind::conda) {
        return std::nullopt;
    }
    const bool is_beside_lock = file_name(interpreter.prefix) == ".venv" && exists(above + "/uv.lock") &&
                                exists(above + "/pyproject.toml");
    return !interpreter.manifest.empty() || is_beside_lock
               ? std::optional(Project{
                     "uv", interpreter.manifest.empty() ? above + "/pyproject.toml" : interpreter.manifest})
               : std::nullopt;
}

// An installation's words, less pip's options and their values.
Strings packages_among(const Strings& words) {
    Strings packages;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (!words[i].starts_with("--") && (i == 0 || !is_one_of(words[i - 1], "--no-binary --find-links"))) {
            packages.push_back(words[i]);
        }
    }
    return packages;
}

std::string uv_add_command(const Project& project, const Installation& installation) {
    Strings words = project.command("add");
    for (const std::string& word : installation.requirements) {
        if (!is_one_of(word, "--no-deps --upgrade")) {
            words.push_back(word == "--no-binary"      ? "--no-binary-package"
                            : word == "--no-cache-dir" ? "--no-cache"
                                                       : word);
        }
    }
    for (const std::string& package : packages_among(installation.requirements)) {
        if (installation.reinstall && !contains(package, "/")) {
            words.push_back("--reinstall-package=" + requirement_name(package));
        } else if (contains(installation.requirements, "--upgrade")) {
            words.push_back("--upgrade-package=" + requirement_name(package));
        }
    }
    if (!installation.index_url.empty()) {
        words.insert(words.end(), {"--index", fmt::format("pytorch-{}={}", file_name(installation.index_url),
                                                          installation.index_url)});
    }
    return quoted(words);
}

std::string pixi_command(const Project& project, const Strings& packages, bool is_pypi, bool reinstall) {
    Strings words = project.command(reinstall ? "reinstall" : "add");
    if (reinstall) {
        words.insert(words.end(), {"-e", project.environment});
        std::ranges::transform(packages, std::back_inserter(words), requirement_name);
        return quoted(words);
    }
    if (is_pypi) {
        words.emplace_back("--pypi");
    }
    words.insert(words.end(), packages.begin(), packages.end());
    return project.line(words);
}

// pixi has no option for an index. The manifest gets one only where that cannot spoil it.
std::string pixi_add_command(const Project& project, const Installation& installation) {
    const std::string& index = installation.index_url;
    const bool repeats = installation.reinstall && contains(installation.requirements, "--no-deps");
    std::string add = pixi_command(project, packages_among(installation.requirements), true, repeats);
    const std::string text = read_file(project.manifest).value_or("");
    if (index.empty() || repeats || contains(text, index)) {
        return add;
    }
    if (contains(text, "pypi-options")) {
        return fmt::format("{}  # after putting {} first in the manifest's extra-index-urls", add, index);
    }
    const std::string table = fmt::format(R"(\n[{}pypi-options]\nextra-index-urls = ["{}"]\n)",
                                          project.manifest.ends_with("pixi.toml") ? "" : "tool.pixi.", index);
    return fmt::format("printf {} >>{} && {}", shell_quote(table), path_word(project.manifest), add);
}

}  // namespace

bool is_from_index(const Interpreter& interpreter, const Distribution& distribution) {
    return !exists(distribution.metadata + "/direct_url.json") ||
           installer_of(interpreter, distribution.name) == Installer::conda;
}

Installer installer_of(const Interpreter& interpreter, std::string_view distribution) {
    if (interpreter.kind != EnvironmentKind::conda && !is_conda_prefix(interpreter.prefix)) {
        return interpreter.kind == EnvironmentKind::uv ? Installer::uv : Installer::pip;
    }
    const Distribution* installed = interpreter.distribution(distribution);
    if (installed == nullptr || !is_inside(installed->site, interpreter.prefix)) {
        return Installer::pip;
    }
    // pip and uv always sign their work. Older conda packages do not.
    const std::string signature(trim(read_file(installed->metadata + "/INSTALLER").value_or("conda")));
    return signature == "conda" ? Installer::conda : Installer::pip;
}

Action pip_install_command(const Interpreter& interpreter, const Installation& installation) {
    if (const auto project = project_of(interpreter)) {
        return {project->tool == "uv" ? uv_add_command(*project, installation)
                                      : pixi_add_command(*project, installation),
                Action::Kind::install, installation.requirements};
    }
    const bool needs_venv = interpreter.externally_managed;
    Strings words =
        needs_venv ? Strings{"python", "-m", "pip", "install"} : pip_command(interpreter, "install");
    if (interpreter.kind == EnvironmentKind::system && !needs_venv) {
        words.emplace_back("--user");
    }
    if (installation.reinstall) {
        words.emplace_back(interpreter.kind == EnvironmentKind::uv ? "--reinstall" : "--force-reinstall");
    }
    words.insert(words.end(), installation.requirements.begin(), installation.requirements.end());
    if (!installation.index_url.empty()) {
        words.insert(words.end(), {"--index-url", installation.index_url});
    }
    const Action action{quoted(words), Action::Kind::install, installation.requirements};
    if (needs_venv) {
        return after(new_venv_command(interpreter, "--system-site-packages "), action);
    }
    const bool lacks_pip =
        interpreter.distribution("pip") == nullptr && interpreter.kind != EnvironmentKind::uv;
    return lacks_pip ? after(quoted({interpreter.executable, "-m", "ensurepip"}), action) : action;
}

Action conda_install_command(const Interpreter& interpreter, const Strings& specifications) {
    if (const auto project = project_of(interpreter); project && project->tool == "pixi") {
        return {pixi_command(*project, packages_among(specifications), false,
                             contains(specifications, "--force-reinstall")),
                Action::Kind::install, specifications};
    }
    return {fmt::format("{} {}", quoted({"conda", "install", "-p", interpreter.prefix, "-c", "conda-forge"}),
                        quoted(specifications)),
            Action::Kind::install, specifications};
}

std::string uninstall_command(const Interpreter& interpreter, std::string_view distribution) {
    const std::string name(distribution);
    if (interpreter.externally_managed) {
        return new_venv_command(interpreter, "");
    }
    const bool is_condas = installer_of(interpreter, name) == Installer::conda;
    if (const auto project = project_of(interpreter)) {
        Strings words = project->command("remove");
        if (project->tool == "pixi" && !is_condas) {
            words.emplace_back("--pypi");
        }
        words.push_back(is_condas ? conda_spelling(name) : name);
        return project->line(words);
    }
    if (is_condas) {
        return quoted({"conda", "remove", "-p", interpreter.prefix, conda_spelling(name)});
    }
    return fmt::format("{} {}", quoted(pip_command(interpreter, "uninstall")), shell_quote(name));
}

Action install_command(const Interpreter& interpreter, const Installation& installation) {
    const Strings wanted = packages_among(installation.requirements);
    if (wanted.empty() || !installation.index_url.empty() ||
        installer_of(interpreter, requirement_name(wanted.front())) != Installer::conda) {
        return pip_install_command(interpreter, installation);
    }
    Strings specifications = installation.reinstall ? Strings{"--force-reinstall"} : Strings();
    for (const std::string& requirement : wanted) {
        if (specifications.empty() ||
            installer_of(interpreter, requirement_name(requirement)) == Installer::conda) {
            specifications.push_back(conda_spelling(requirement));
        }
    }
    if (contains(installation.requirements, "--upgrade")) {
        specifications.back() += '>' + interpreter.distribution(requirement_name(wanted.front()))->version;
    }
    return conda_install_command(interpreter, specifications);
}

Action install_anew_command(const Interpreter& interpreter, const std::string& distribution,
                            const Installation& installation) {
    const Action install = pip_install_command(interpreter, installation);
    return interpreter.externally_managed || project_of(interpreter)
               ? install
               : after(uninstall_command(interpreter, distribution), install);
}

Action replace_command(const Interpreter& interpreter, const std::string& distribution,
                       const std::string& requirement) {
    // If both are installed, removing one takes the other's files too.
    const bool is_there = interpreter.distribution(requirement_name(requirement)) != nullptr;
    const Action install = pip_install_command(interpreter, {{"--no-deps", requirement}, "", is_there});
    return interpreter.externally_managed ? install
                                          : after(uninstall_command(interpreter, distribution), install);
}

}  // namespace torch_env::program
