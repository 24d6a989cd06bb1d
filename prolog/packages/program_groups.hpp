// The parts of check_program.
#pragma once

#include "packages/package_data.hpp"
#include "packages/program.hpp"

namespace torch_env::packages {

// What an Inspection gets for an interpreter that has answered.
struct PythonFacts : ProgramFacts {
    const program::Interpreter& python;
    const PackageData& data;
    Lua& lua;
};

Findings check_command(const ProgramFacts& facts, Lua& lua);
Findings check_start(const program::Program& program, const program::Interpreter& interpreter);

Basis basis_of(program::Certainty certainty);
Evidence interpreter_evidence(const program::Interpreter& interpreter);
// Adds where the problem is, the line itself, and what puts it in doubt.
void locate(Finding& finding, const program::Problem& problem);
// For a finding that something is not installed: points to the activated environment, if another one runs.
// It is a fix only if it has the `missing` modules.
void suggest_active_environment(const ProgramFacts& facts, const Strings& missing, Finding& finding);
// Puts first among the fixes the activation of another of the user's environments, if one has all the
// modules.
void suggest_environment_at_hand(const ProgramFacts& facts, const Strings& modules, Finding& finding);

}  // namespace torch_env::packages
