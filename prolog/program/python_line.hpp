// The command lines of Python itself, and of the launchers written in it.
#pragma once

#include "program/command.hpp"

namespace torch_env::program {

// python, python3.11, python3.13t, pypy3
bool is_python_name(std::string_view name);

// Fills in the flags, the target and `interactive` from the words after the interpreter.
void read_python_arguments(const Strings& arguments, Program& program);

std::optional<Launcher> find_launcher(const Target& target, const Environment& environment);

// The name of a script without its folder, or the first part of a module's name.
std::string tool_name(const Target& target);

}  // namespace torch_env::program
