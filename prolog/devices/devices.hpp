// The last stage, run by every task: its devices, their driver, and the cores near them.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/finding.hpp"
#include "core/json.hpp"
#include "core/lua.hpp"
#include "devices/device.hpp"
#include "loader/system.hpp"
#include "node/accelerators.hpp"
#include "program/interpreter.hpp"
#include "slurm/task.hpp"
#include "torch/build.hpp"
#include "wire/deadline.hpp"

namespace torch_env::devices {

struct TaskSurvey {
    node::Source source;
    slurm::Task task;
    Result<node::Topology> topology;
    node::Accelerators accelerators;
    node::CpuSet cpus;           // the task's present mask
    std::optional<Grant> grant;  // where that can be known
};

// First call, before any waiting. `topology` is node::load_topology's answer, which tasks can share.
TaskSurvey survey_task(const node::Source& source, Result<node::Topology> topology, const slurm::Task& task);

// Gives what `find` gives, perhaps from another task of the node that has already called it.
using OncePerNode = std::function<Json(const std::function<Json()>& find)>;

// Fills in `survey.grant`, for a vendor that Slurm has no plugin for.
void learn_allocation(TaskSurvey& survey, const std::optional<Platform>& platform,
                      const OncePerNode& once = {});

// The environment with the grant's filter set, unless the user has set it.
Environment with_granted_devices(const TaskSurvey& survey, Environment environment);

// Whether the job has every core of the node, or may have.
bool holds_whole_node(const TaskSurvey& survey);

// What the task tells the others on its node. It does not depend on the profile.
Json task_posting(const TaskSurvey& survey, const Environment& environment);

struct DeviceRequest {
    Environment environment;           // final, and without the variables that we set in an outer step
    std::optional<Platform> platform;  // none, or cpu: no accelerator is expected
    program::Program program;
    Strings command;
    bool has_toolkit = true;
    Findings earlier;  // of the stages before, so that one cause is reported once
    // Only where the program itself is Python and has a torch, not for a mere hint from PATH.
    const program::Interpreter* interpreter = nullptr;
    std::optional<torch::Build> torch;
    bool distributed = false;  // --torch-dist
    bool bind = true;          // --torch-bind=auto
    bool check = true;         // false for --torch-check=off
    Strings skips;             // only to save work: the verdict applies them
    Deadline deadline = Deadline::in(std::chrono::seconds(5));

    // Torch is left alone where the job only installs packages: the user may be mending it.
    bool uses_torch() const {
        return torch && interpreter != nullptr && !interpreter->script.manages_packages;
    }
};

struct DeviceOutcome {
    Findings findings;
    Patch changes;
    std::optional<node::CpuSet> cpus;    // none: the task stays where it is
    std::optional<int> visible_devices;  // how many the program will count, if known
    int device_index = 0;                // the task's own among those: a valid LOCAL_RANK
};

// Second call. `postings` is an array of every local task's posting, by local rank, or null if they did not
// all arrive; a task that is alone on its node needs none.
DeviceOutcome settle_task(const TaskSurvey& survey, const Json& postings, const DeviceRequest& request,
                          loader::System& system, Lua& lua);

// Gives the findings about libraries the fixes that a vendor's own packages call for.
void add_vendor_fixes(Findings& libraries, const std::optional<program::Interpreter>& interpreter, Lua& lua);

}  // namespace torch_env::devices
