// Takes torch-env itself into an image, which may have another C library, or none.
#pragma once

#include "container/way_in.hpp"

namespace torch_env::container {

// Runs `torch-env ARGUMENTS` where the job's command would run, with our own ld.so and libraries bound in.
ProcessRequest own_program_inside(const WayIn& way, const Strings& arguments);

}  // namespace torch_env::container
