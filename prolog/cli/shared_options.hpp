// The options that several subcommands take, and the request that they make.
#pragma once

#include "cli/command_line.hpp"
#include "core/result.hpp"
#include "job/request.hpp"
#include "report/text.hpp"

namespace torch_env::cli {

// Those of these names, after `own`.
std::vector<Option> shared_options(const Strings& names, std::vector<Option> own = {});

// Gives `run` the request that the options and this process's environment and folder make, unless the usage
// is wrong.
std::function<int(const Arguments&)> with_request(int (*run)(const Arguments&, Request));

// Reads --torch-env and its companions, which `options` has by long name among any others. An error names the
// variable, if the request's environment has one that gave the value.
Result<void> read_plugin_options(const std::map<std::string, std::string>& options, Request& request);

// For a report about a command line rather than a job.
report::Setting command_setting(const Request& request);

// Prints a finding that leaves a subcommand nothing to do, and returns the exit code for it.
int stop_for(const Finding& finding, const Arguments& arguments);

}  // namespace torch_env::cli
