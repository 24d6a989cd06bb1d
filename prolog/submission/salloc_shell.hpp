// The modules of salloc's own shell or command, which runs on the submit host, where no task_init reaches it.
#pragma once

#include "core/protocol.hpp"
#include "job/session.hpp"
#include "slurm/request.hpp"

namespace torch_env::submission {

// Adds the modules, and the line that names them, to `answer`. Does nothing for other clients, or where that
// shell or command is a step. `request` is as the client made it. It refuses nothing.
void prepare_salloc_shell(Session& session, Request request, const slurm::Options& job,
                          protocol::Answer& answer);

}  // namespace torch_env::submission
