// Jobs in containers: a profile's image, and the user's own `apptainer exec`.
#pragma once

#include "job/job.hpp"

namespace torch_env::install {

inline bool has_image(const Prepared& prepared) {
    return prepared.profile && !prepared.profile->image.empty();
}

// An image brings its own toolkit. Unless the site names modules, the host needs only a runtime.
Strings modules_for_image(Context& context);

// After the modules: sends `python` and `torchrun` into the image.
void put_shims_on_path(const profile::Profile& profile, Environment& environment);

Findings judge_container(Context& context, const Prepared& prepared);

}  // namespace torch_env::install
