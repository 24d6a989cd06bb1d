// Prints the outcome of `check` or `run`.
#pragma once

#include "pipeline/flow.hpp"
#include "report/text.hpp"

namespace torch_env::cli {

using Reporter = std::string (*)(const Verdict&, const report::Setting&);

// As JSON on standard output, or else through `reporter` on standard error.
void print_verdict(const Verdict& verdict, const report::Setting& setting, const Strings& modules,
                   bool as_json, Reporter reporter);
void print_outcome(const pipeline::Outcome& outcome, bool as_json, Reporter reporter);

}  // namespace torch_env::cli
