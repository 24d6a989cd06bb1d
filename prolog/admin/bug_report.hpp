// What a bug report needs, as one document without secrets, and the verdict for the node that it describes.
#pragma once

#include "core/json.hpp"
#include "pipeline/flow.hpp"

namespace torch_env::admin {

Json bug_report(const pipeline::Outcome& outcome, const std::string& version);

struct SavedNode {
    std::string name;
    facts::Kind kind;
};

// From a bug report, or from what `torch-env node --json` printed.
Result<SavedNode> read_saved_node(const std::string& file);

// The job's files are this machine's; the system's libraries, the driver and the devices are that node's.
pipeline::Outcome replay_on(const SavedNode& node, Session& session, Request request);

}  // namespace torch_env::admin
