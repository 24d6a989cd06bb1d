// Judges a job on the submit host as a node would, from the facts of that node's kind.
#pragma once

#include <deque>
#include <map>

#include "facts/kind.hpp"
#include "pipeline/job_script.hpp"
#include "slurm/request.hpp"

namespace torch_env::submission {

// The rest of it is in the context's request.
struct Submitted {
    slurm::Options options;
    std::optional<pipeline::BatchScript> script;
    std::string unexamined;  // a clause, if its program cannot be known here
    bool interactive = false;
};

struct Placement {
    const facts::Kind& kind;
    std::string partition;
    std::string node;          // one of the kind
    bool has_devices = false;  // Slurm would give the job some, if the node has any
};

// The device and driver checks. `shared` spares it reading files that have been read.
Findings judge_hardware(Request request, Prepared prepared, const Placement& placement,
                        loader::System* shared = nullptr);

class Rehearsal {
  public:
    Rehearsal(Context& here, const Submitted& job) : here_(here), job_(job) {}

    // A finding is grave only where the job is sure to be stopped by it there.
    Findings on(const Placement& placement);

  private:
    // What is asked of modules and interpreters, which is the slow part.
    struct Plan {
        const loader::Remote* system = nullptr;
        std::string partition;
        Prepared prepared;
        pipeline::JobCommands job;
        std::map<std::size_t, Findings> confirmed;  // by command, with this host's real interpreter
    };
    struct Modelled {
        Findings findings;
        Strings searched;
        bool leaves_torch_alone = false;
    };

    pipeline::Adapt standing_for(const Placement& placement);
    Request request_on(Request request, const Placement& placement) const;
    Plan& make_plan(const Placement& placement);
    Findings judge_plan(Plan& plan, const Placement& placement);
    Findings judge_command(Plan& plan, std::size_t index, const Placement& placement);
    const Findings* real_findings(Plan& plan, std::size_t index);
    void confirm_script(Plan& plan, std::size_t index, Findings& predicted);
    void confirm(Plan& plan, std::size_t index, Finding& finding);

    Context& here_;
    const Submitted& job_;
    std::deque<Plan> plans_;
    std::map<std::pair<const pipeline::Examined*, const loader::Remote*>, Modelled> modelled_;
};

}  // namespace torch_env::submission
