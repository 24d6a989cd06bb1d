// The part of a node::Vendor that works on a task. Every vendor has one; all but `judge` may be left out.
#pragma once

#include "devices/devices.hpp"
#include "devices/driver.hpp"

namespace torch_env::devices {

struct TaskHooks {
    // Gathers the vendor's own facts, and runs its Inspections of them.
    Result<Findings> (*judge)(const DriverFacts&, const TaskSurvey&) = nullptr;
    // Adds what the name and contents of a file tell. `real` is where its links lead.
    void (*describe_library)(DriverLibrary&, const std::string& real, loader::System&) = nullptr;
    // For a task in a job, where Slurm has no plugin. Nothing if it cannot be known.
    std::optional<Grant> (*find_grant)(const TaskSurvey&, const OncePerNode&) = nullptr;
    void (*add_fixes)(Findings& libraries, const program::Interpreter&, Lua&) = nullptr;
};

}  // namespace torch_env::devices
