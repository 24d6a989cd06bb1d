#include "step_kill.hpp"

#include <dlfcn.h>
#include <slurm/slurm.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace torch_env::spank {
namespace {

// Time for the other nodes to reach their own verdict. When all refuse, as they do for a fault in the shared
// environment, the step then keeps exit code 78, which a signal would outrank.
constexpr std::chrono::seconds time_for_other_verdicts{2};

// Releases differ: 24.05 added flags, and 25.11 names the step by a structure.
template <class... Flags>
void send_kill(int (*kill)(std::uint32_t, std::uint32_t, std::uint16_t, Flags...), std::uint32_t job,
               std::uint32_t step) {
    kill(job, step, SIGKILL, Flags{}...);
}

template <class StepId>
void send_kill(int (*kill)(StepId*, std::uint16_t, std::uint16_t), std::uint32_t job, std::uint32_t step) {
    StepId id{};
    id.job_id = job;
    id.step_id = step;
    id.step_het_comp = NO_VAL;
    kill(&id, SIGKILL, 0);
}

}  // namespace

void end_step_elsewhere(std::uint32_t job, std::uint32_t step) {
    // Looked up, not linked: the plugin must also load into processes that lack it.
    if (void* kill = dlsym(RTLD_DEFAULT, "slurm_kill_job_step")) {
        std::this_thread::sleep_for(time_for_other_verdicts);
        send_kill(reinterpret_cast<decltype(&slurm_kill_job_step)>(kill), job, step);
    }
}

}  // namespace torch_env::spank
