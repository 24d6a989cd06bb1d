#include "program/install.hpp"

#include "core/files.hpp"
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

}  // namespace

Installer installer_of(const Interpreter& interpreter, std::string_view distribution) {
    if (interpreter.kind != EnvironmentKind::conda) {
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
    return {fmt::format("{} {}", quoted({"conda", "install", "-p", interpreter.prefix, "-c", "conda-forge"}),
                        quoted(specifications)),
            Action::Kind::install, specifications};
}

std::string uninstall_command(const Interpreter& interpreter, std::string_view distribution) {
    const std::string name(distribution);
    if (interpreter.externally_managed) {
        return new_venv_command(interpreter, "");
    }
    if (installer_of(interpreter, name) == Installer::conda) {
        return quoted({"conda", "remove", "-p", interpreter.prefix, conda_spelling(name)});
    }
    return fmt::format("{} {}", quoted(pip_command(interpreter, "uninstall")), shell_quote(name));
}

Action install_command(const Interpreter& interpreter, const Installation& installation) {
    const Strings& wanted = installation.requirements;
    if (wanted.empty() || !installation.index_url.empty() ||
        installer_of(interpreter, requirement_name(wanted.front())) != Installer::conda) {
        return pip_install_command(interpreter, installation);
    }
    Strings specifications = installation.reinstall ? Strings{"--force-reinstall"} : Strings();
    for (const std::string& requirement : wanted) {
        specifications.push_back(conda_spelling(requirement));
    }
    return conda_install_command(interpreter, specifications);
}

}  // namespace torch_env::program
