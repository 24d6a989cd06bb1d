#include "step_kill.hpp"

#include <dlfcn.h>
#include <slurm/slurm.h>

#include <chrono>
#include <csignal>
#include <thread>
#include <type_traits>

// Looked up, not linked: the plugin must also load into processes that lack these functions.
#define SLURM_FUNCTION(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, #name))

namespace torch_env::spank {
namespace {

// When all nodes refuse, as they do for a fault in the shared environment, Slurm then records exit code 78,
// which a signal would outrank.
constexpr std::chrono::seconds time_for_other_verdicts{2};

// Between TERM and KILL, for a rank that has started to save what it must.
constexpr int seconds_of_grace = 10;

// The step's record, in which srun reads that it was refused, lasts as long as this slurmstepd.
constexpr std::chrono::seconds time_for_srun{2};

template <class StepId>
StepId step_id(std::uint32_t job, std::uint32_t step) {
    StepId id{};
    id.job_id = job;
    id.step_id = step;
    id.step_het_comp = NO_VAL;
    return id;
}

// Slurm 23.11 added the flags.
template <class... Flags>
int send_signal(int (*kill)(std::uint32_t, std::uint32_t, std::uint16_t, Flags...), std::uint32_t job,
                std::uint32_t step, std::uint16_t signal) {
    return kill(job, step, signal, Flags{}...);
}

// Since 25.11.
template <class StepId>
int send_signal(int (*kill)(StepId*, std::uint16_t, std::uint16_t), std::uint32_t job, std::uint32_t step,
                std::uint16_t signal) {
    auto id = step_id<StepId>(job, step);
    return kill(&id, signal, 0);
}

// Since 26.05 a job is named by a structure too.
template <class JobId>
int load_job(int (*load)(job_info_msg_t**, JobId, std::uint16_t), job_info_msg_t** reply, std::uint32_t job) {
    if constexpr (std::is_integral_v<JobId>) {
        return load(reply, job, SHOW_ALL);
    } else {
        return load(reply, step_id<JobId>(job, NO_VAL), SHOW_ALL);
    }
}

struct Components {
    std::uint32_t first;
    std::uint32_t count;
};

// Their ids follow each other, and the first's brings the records of all. We are root, so the controller is
// asked, and not the job's environment.
Components components_of(std::uint32_t job) {
    const auto load = SLURM_FUNCTION(slurm_load_job);
    const auto release = SLURM_FUNCTION(slurm_free_job_info_msg);
    job_info_msg_t* reply = nullptr;
    if (load == nullptr || release == nullptr || load_job(load, &reply, job) != SLURM_SUCCESS) {
        return {job, 1};
    }
    const std::uint32_t count = reply->record_count;
    const std::uint32_t first = count > 0 ? reply->job_array[0].het_job_id : 0;
    release(reply);
    return first == 0 ? Components{job, 1} : first == job ? Components{job, count} : components_of(first);
}

}  // namespace

void end_step_elsewhere(std::uint32_t job, std::uint32_t step, bool heterogeneous) {
    if (const auto kill = SLURM_FUNCTION(slurm_kill_job_step)) {
        std::this_thread::sleep_for(time_for_other_verdicts);
        const Components all = heterogeneous ? components_of(job) : Components{job, 1};
        const auto send = [&](std::uint16_t signal) {
            bool reached = false;
            for (std::uint32_t offset = 0; offset < all.count; ++offset) {
                reached = send_signal(kill, all.first + offset, step, signal) == SLURM_SUCCESS || reached;
            }
            return reached;
        };
        // Signal 0 fails once the job is over.
        bool goes_on = send(SIGTERM);
        for (int second = 0; goes_on && second < seconds_of_grace; ++second) {
            std::this_thread::sleep_for(std::chrono::seconds(1));
            goes_on = send(0);
        }
        send(SIGKILL);
        std::this_thread::sleep_for(time_for_srun);
    }
}

}  // namespace torch_env::spank
