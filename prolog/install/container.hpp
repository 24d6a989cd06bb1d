// Jobs in containers: a profile's image, and the user's own `apptainer exec`.
#pragma once

#include "job/job.hpp"

namespace torch_env::install {

Finding no_runtime(const std::string& image, Basis basis = Basis::proof);

// An image brings its own toolkit. Unless the site names modules, the host needs only a runtime.
Strings modules_for_image(const Job& job);

// After the modules: sends `python` and `torchrun` into the image.
void put_shims_on_path(const profile::Profile& profile, Environment& environment);

}  // namespace torch_env::install
