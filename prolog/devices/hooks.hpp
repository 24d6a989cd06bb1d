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

    // The library that has the last word on devices, and the calls that ask it, made in a child.
    std::string_view runtime_library;
    std::optional<RuntimeAnswer> (*call_runtime)(void* library) = nullptr;

    // For --torch-preflight: torch's names for the device and for its collectives, and how those are told
    // which network interface to use.
    std::string_view torch_device;
    std::string_view collectives;
    std::string_view interface_variable;
};

}  // namespace torch_env::devices
