// Takes a job through the flow on the submit host as a node would, from the facts of that node's kind.
#pragma once

#include <deque>
#include <set>

#include "submission/containers.hpp"
#include "submission/shared_files.hpp"
#include "submission/submitted.hpp"

namespace torch_env::submission {

struct Destination {
    const facts::Kind& kind;
    std::string partition;
    std::string node;          // one of the kind
    bool has_devices = false;  // Slurm would give the job some, if the node has any
};

// Remembers what modules, interpreters and the model of ld.so have said, since kinds have much in common.
class KindEvaluator {
  public:
    KindEvaluator(const Job& here, const Submitted& submitted)
        : here_(here), submitted_(submitted), containers_(here) {}

    // A finding is grave only where the job is sure to be stopped by it there.
    Findings evaluate(const Destination& destination);

  private:
    struct Modelled {
        Job command;
        Findings findings;
        Strings searched;  // for libraries
    };

    Job move(const Job& job, const Destination& destination) const;
    const Job& prepare(const Destination& destination);
    Findings evaluate_job(const Job& job, const Destination& destination);
    Findings evaluate_command(const Job& command, const Job& job, const Destination& destination);
    Findings evaluate_options(const Destination& destination);
    const Modelled& model(const Job& command, const Job& job, const Destination& destination);
    const Findings* try_here(const Job& command);
    void confirm(const Job& command, Finding& finding);

    const Job& here_;
    const Submitted& submitted_;
    std::optional<Findings> of_options_;
    ContainerEvaluator containers_;
    std::set<const Job*> hidden_;  // of prepared_: those whose program cannot be known here
    std::deque<Job> prepared_;
    std::map<std::pair<const Job*, const loader::Remote*>, Modelled> modelled_;  // by command and system
    std::map<const Job*, Findings> tried_here_;                                  // by command
};

}  // namespace torch_env::submission
