// Commands that change the packages of one particular interpreter, with the tool that owns them.
#pragma once

#include <string>
#include <string_view>

#include "core/finding.hpp"
#include "program/interpreter.hpp"

namespace torch_env::program {

enum class Installer { pip, uv, conda };

// The tool that installed a distribution; for one that is absent, the tool that suits the environment.
Installer installer_of(const Interpreter& interpreter, std::string_view distribution);

// Not from a folder, a file or a repository.
bool is_from_index(const Interpreter& interpreter, const Distribution& distribution);

struct Installation {
    Strings requirements;   // as pip spells them: "torch==2.3.0", "numpy<2"
    std::string index_url;  // empty: the default
    bool reinstall = false;
};

// Each is ready to paste, and names the environment by its path, so that it works from any shell.
// For a Python that pip may not change, each makes and activates a new venv. Where a uv project or a pixi
// workspace owns the environment, each goes through that tool, whose next run would undo anything else.
Action pip_install_command(const Interpreter& interpreter, const Installation& installation);
Action conda_install_command(const Interpreter& interpreter, const Strings& specifications);
std::string uninstall_command(const Interpreter& interpreter, std::string_view distribution);
// By conda if it owns the first requirement and no index is named, else by pip or uv.
Action install_command(const Interpreter& interpreter, const Installation& installation);
// Takes `distribution` away first, so that another build of the same release can come in its place.
Action install_anew_command(const Interpreter& interpreter, const std::string& distribution,
                            const Installation& installation);
// For a package that has the same files as `distribution`.
Action replace_command(const Interpreter& interpreter, const std::string& distribution,
                       const std::string& requirement);

}  // namespace torch_env::program
