// torch-env node --collect: every node's facts, gathered through Slurm.
#pragma once

#include "job/job.hpp"

namespace torch_env::admin {

struct Collected {
    std::string table;                        // of the kinds that the store now has
    std::map<std::string, Strings> failures;  // the nodes, by reason
    std::size_t saved = 0;
};

// Of one partition, or of all. `progress` gets a line for each node. ErrorKind::missing: there are no such
// nodes.
Result<Collected> collect_facts(const Job& job, const std::string& partition,
                                const std::function<void(const std::string&)>& progress);

}  // namespace torch_env::admin
