// SPANK's entry points. Each returns success whatever happens, since a failure in slurmstepd drains the node:
// a job is stopped only by its own process exiting.
#include <exception>

#include "client.hpp"
#include "options.hpp"
#include "slurm_api.hpp"
#include "srun_exit.hpp"
#include "step.hpp"

namespace {

using namespace torch_env;
using namespace torch_env::spank;

template <class Work>
int guarded(const Work& work) noexcept {
    try {
        work();
    } catch (const std::exception& error) {
        slurm_error("torch-env: %s", error.what());
    }
    return ESPANK_SUCCESS;
}

bool in_client() {
    return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

}  // namespace

int slurm_spank_init(spank_t handle, int /*count*/, char** /*arguments*/) {
    return guarded([&] {
        register_options(handle);
        if (spank_context() == S_CTX_ALLOCATOR) {
            forget_inherited_options();
        }
        if (in_client()) {
            forget_variables_of_task();
            take_options_from_variables();
        }
    });
}

// Not user_init, which runs in a child of slurmstepd under SlurmdParameters=contain_spank.
int slurm_spank_init_post_opt(spank_t handle, int count, char** arguments) {
    return guarded([&] {
        if (in_client()) {
            settle_variables();
            vet_submission(read_settings(Strings(arguments, arguments + count)));
        } else if (spank_context() == S_CTX_REMOTE) {
            open_step(handle, read_settings(Strings(arguments, arguments + count)));
        }
    });
}

int slurm_spank_local_user_init(spank_t handle, int count, char** arguments) {
    return guarded([&] { watch_step(handle, read_settings(Strings(arguments, arguments + count))); });
}

int slurm_spank_task_init(spank_t handle, int count, char** arguments) {
    return guarded([&] { start_task(handle, read_settings(Strings(arguments, arguments + count))); });
}

int slurm_spank_exit(spank_t handle, int /*count*/, char** /*arguments*/) {
    return guarded([&] { close_step(handle); });
}
