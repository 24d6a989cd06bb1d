// The Python behind `apptainer exec` or `run`, asked inside its image.
#pragma once

#include "job/job.hpp"

namespace torch_env::nested {

struct InImage {
    Findings findings;
    Strings places;  // the files and folders of this host that they rest on
};

// Whether the command is an `exec` or a `run` of Apptainer's or Singularity's.
bool enters_image(const program::Program& program);

// Starts the container two or three times, so it is not for a job that is starting.
InImage evaluate_in_image(const Job& job);

}  // namespace torch_env::nested
