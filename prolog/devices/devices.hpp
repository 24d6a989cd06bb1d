// The last stage, run by every task: its devices, their driver, and the cores near them.
#pragma once

#include "binding/plan.hpp"
#include "devices/device.hpp"
#include "job/job.hpp"
#include "torch/installation.hpp"

namespace torch_env::devices {

// One task of a job, and the node that it is on.
struct TaskSurvey {
    const Job& job;
    node::Source source;
    Result<node::Topology> topology;
    node::Accelerators accelerators;
    node::CpuSet cpus;           // the task's present mask
    std::optional<Grant> grant;  // where that can be known

    // These differ from the job's where it is only judged, and not placed.
    slurm::Task task = job.request.task;
    Environment environment = job.environment;
    bool bind = job.request.bind;

    // Only where the program itself is Python and has a torch, not for a mere hint from PATH.
    std::optional<torch::Build> torch = torch::build_of(job.own_interpreter());

    // Gives what `ask` gives, perhaps from another task of the node that has the same question.
    std::function<Json(const std::string& question, const std::function<Json()>& ask)> share_answer;
    // The same for findings, which are quick to make. Empty for a task that is alone.
    std::function<Findings(const std::string& question, const std::function<Findings()>& find)>
        share_findings;

    Stack stack() const { return job.stack(); }
    // Torch is left alone where the job only installs packages: the user may be mending it.
    bool uses_torch() const { return torch && !job.own_interpreter()->script.manages_packages; }

    // Whether the program is a shell or a script for one, which may change variables and start anything.
    bool is_script() const;
    bool may_set_variable(const std::string& name) const;
};

// Gives what `find` gives, perhaps from another task of the node that has already called it.
using OncePerNode = std::function<Json(const std::function<Json()>& find)>;

// Fills in `survey.grant`, for a vendor that Slurm has no plugin for.
void learn_allocation(TaskSurvey& survey, const OncePerNode& once);

// The environment with the grant's filter set, unless the user has set it.
Environment with_granted_devices(const TaskSurvey& survey, Environment environment);

// Whether the job has every core of the node, or may have.
bool holds_whole_node(const TaskSurvey& survey);

// What the task tells the others on its node. It does not depend on the profile.
Json task_posting(const TaskSurvey& survey, const Environment& environment);

// One task's work for all on its node: each one's own device, CPUs and threads. `postings` is an array by
// local rank, with null for one that did not arrive.
Json plan_tasks(const TaskSurvey& survey, const Json& postings);

struct DeviceOutcome {
    Findings findings;
    Patch changes;
    std::optional<node::CpuSet> cpus;  // none: the task stays where it is
    Strings visible_devices;           // by name, as the program will count them; empty if that is not known
    int device_index = 0;              // the task's own among those: a valid LOCAL_RANK
};

// A task that is alone needs no `plan`. With the `earlier` stages' findings, one cause is reported once.
DeviceOutcome settle_task(const TaskSurvey& survey, const Json& plan, const Findings& earlier);

// Two parts of that. The second adds the task's CPUs, its own device and what follows from them to `outcome`.
Findings judge_driver(const DeviceFacts& device, const TaskSurvey& survey);
void settle_binding(const TaskSurvey& survey, const Json& plan, DeviceOutcome& outcome);

// The visible devices of the vendor that has the most here.
std::vector<binding::Device> devices_in_sight(const node::Accelerators& accelerators,
                                              const Environment& environment);

// Gives the findings about libraries the fixes that a vendor's own packages call for.
void add_vendor_fixes(Findings& libraries, const program::Interpreter& interpreter, Lua& lua);

}  // namespace torch_env::devices
