// lua/torch_env/data/packages.lua, as values.
#pragma once

#include <map>
#include <vector>

#include "core/lua.hpp"

namespace torch_env::packages {

struct PackageRule {
    std::string id;
    std::string summary;

    // It applies when all of these hold.
    std::string imports;  // the job imports this package, and not under a guard
    Strings installed;    // "numpy>=2", "torch<2.3"
    std::string stack;
    bool without_nvcc = false;
    bool without_extensions = false;
    std::string without_library;  // among the package's; {cuda} stands for torch's release, as in 121
    Strings unless_set;           // variables, in the job's environment
    Strings unless_mentioned;     // words, in the user's code

    Strings symptoms;  // if given, the package is really imported, and an error with one of them is proof
    bool advice = false;

    Strings install;
    std::string uninstall;
    std::string command;
    std::string remark;
};

struct PackageData {
    std::vector<PackageRule> rules;
    std::map<std::string, std::string> providers;  // empty: nothing to suggest
    std::map<std::string, std::string> standard;
    Strings needed_by_torch;
    Strings ever_standard;

    // Whether this top-level name is, or once was, the standard library's. Private names count as such.
    bool is_standard_name(const std::string& module) const {
        return module.starts_with('_') || contains(ever_standard, module);
    }

    // What to install for a top-level module. Empty if nothing is known, or safe to guess.
    std::string provider_of(const std::string& module) const;
};

Result<PackageData> read_package_data(Lua& lua);

}  // namespace torch_env::packages
