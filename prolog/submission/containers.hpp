// The verdict before the queue on a command that starts a container.
#pragma once

#include <map>

#include "nested/in_image.hpp"
#include "submission/shared_files.hpp"

namespace torch_env::submission {

// Enters each command's image once, for all kinds of node.
class ContainerEvaluator {
  public:
    explicit ContainerEvaluator(const Job& here) : here_(here) {}

    // `outside` is what the flow finds of the command on that kind, without entering. `job` is its script.
    Findings evaluate(const Job& command, const Job& job, const SharedFiles& shared, Findings outside);

  private:
    const nested::InImage& enter(const Job& command);

    const Job& here_;
    std::map<const Job*, nested::InImage> entered_;
};

}  // namespace torch_env::submission
