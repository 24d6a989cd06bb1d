// The command lines of Python itself, and of the launchers written in it.
#pragma once

#include "program/command.hpp"

namespace torch_env::program {

using Word = Strings::const_iterator;

// python, python3.11, python3.13t, pypy3
bool is_python_name(std::string_view name);
// The commands of the launchers.
Strings launcher_scripts();
// Either of those.
bool is_python_command(std::string_view name);

// Fills in the flags, the target and `interactive` from the words after the interpreter.
void read_python_arguments(const Strings& arguments, Program& program);

std::optional<Launcher> find_launcher(const Target& target, const Environment& environment);

// A slip in quoting can put arguments, or an assignment, in the place of a name. Their values must not show.
std::string before_arguments(const std::string& word);

// The name of a script without its folder, or the first part of a module's name.
std::string tool_name(const Target& target);

}  // namespace torch_env::program
