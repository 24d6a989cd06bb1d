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

struct Installation {
    Strings requirements;   // as pip spells them: "torch==2.3.0", "numpy<2"
    std::string index_url;  // empty: the default
    bool reinstall = false;
};

// Each is ready to paste, and names the environment by its path, so that it works from any shell.
// For a Python that pip may not change, each makes and activates a new venv.
Action pip_install_command(const Interpreter& interpreter, const Installation& installation);
Action conda_install_command(const Interpreter& interpreter, const Strings& specifications);
std::string uninstall_command(const Interpreter& interpreter, std::string_view distribution);
// By conda if it owns the first requirement and no index is named, else by pip or uv.
Action install_command(const Interpreter& interpreter, const Installation& installation);

}  // namespace torch_env::program
