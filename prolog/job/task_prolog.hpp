// Slurm runs the site's and the user's task prologs after our last look, and they may mend the job.
#pragma once

#include "job/request.hpp"

namespace torch_env {

struct TaskProlog {
    std::string path;     // empty: there is none
    bool is_seen = true;  // this host has the file that the node will run
};

// Casts doubt on each finding that a prolog could cure. Prologs are read, never run, and only if there is
// such a finding. With no `of_site`, it is the one in this host's slurm.conf. `script` is a job's that is no
// file.
void allow_for_task_prologs(Findings& findings, const Request& request,
                            std::optional<TaskProlog> of_site = std::nullopt, const std::string& script = "");

}  // namespace torch_env
