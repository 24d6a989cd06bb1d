// The checks of the groups python, script and package.
#pragma once

#include "core/check.hpp"
#include "core/finding.hpp"
#include "core/lua.hpp"
#include "core/platform.hpp"
#include "program/command.hpp"
#include "program/interpreter.hpp"

namespace torch_env::packages {

extern const Check python_not_found;
extern const Check python_user_site;
extern const Check script_missing;
extern const Check script_syntax;
extern const Check package_dependency;

struct ProgramFacts {
    const program::Program& program;
    const program::Interpreter* interpreter = nullptr;  // null unless the program is Python
    const Environment& environment;                     // the command's, with the modules loaded
    std::optional<Platform> platform;                   // the installed torch's; without one, the profile's
};

// For a program of any kind. The bases take no account of Program::interactive.
Findings check_program(const ProgramFacts& facts, Lua& lua);

// The packages that a rule expects to fail, and the modules that torch would miss, for
// program::confirm_imports to try.
Strings suspect_packages(const ProgramFacts& facts, Lua& lua);

}  // namespace torch_env::packages
