// A profile's wheelhouse in a job: holding pip to it, and pointing fixes at it.
#pragma once

#include <string>

#include "job/job.hpp"
#include "wheels/wheelhouse.hpp"

namespace torch_env::install {

// Each is a proof that nothing can be picked. A job does not depend on that, and weighs it less.
Finding unreadable_wheelhouse(const std::string& path, const Error& error);
Finding no_wheel_fits(const wheels::Wheelhouse& house, const std::string& target);

void describe_python(const program::Interpreter& python, wheels::Wanted& wanted);

// The pip or uv command for the picked wheels.
Action install_picked(const wheels::Wheelhouse& house, const wheels::Selection& selection,
                      const program::Interpreter& python);

// Holds pip and uv to the wheelhouse's torch, under a profile that has one. The file of constraints is
// written only for a command that really runs.
void pin_to_wheelhouse(Job& job);

// Where a finding asks for another torch, offers the wheelhouse's instead of an index's.
void point_to_wheelhouse(const Job& job, Findings& findings);

}  // namespace torch_env::install
