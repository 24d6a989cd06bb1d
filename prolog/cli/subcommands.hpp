// One for each file in this folder.
#pragma once

#include "cli/command_line.hpp"

namespace torch_env::cli {

Subcommand check_command();
Subcommand run_command();
Subcommand sbatch_command();
Subcommand list_command();
Subcommand resolve_command();
Subcommand node_command();
Subcommand bind_command();
Subcommand wheels_command();
Subcommand enter_command();
Subcommand explain_command();
Subcommand why_command();
Subcommand report_command();
Subcommand doctor_command();
Subcommand stats_command();
Subcommand plugin_command();
Subcommand preloads_command();
Subcommand activated_command();
Subcommand runtime_command();
Subcommand inside_command();
Subcommand reference_command(std::vector<Subcommand> commands);

}  // namespace torch_env::cli
