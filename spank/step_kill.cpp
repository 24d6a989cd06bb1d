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

// Asks the step's nodes. True in doubt.
bool has_processes(std::uint32_t job, std::uint32_t step) {
    const auto ask = SLURM_FUNCTION(slurm_job_step_get_pids);
    const auto iterate = SLURM_FUNCTION(slurm_list_iterator_create);
    const auto next = SLURM_FUNCTION(slurm_list_next);
    const auto release = SLURM_FUNCTION(slurm_job_step_pids_response_msg_free);
    if (ask == nullptr || iterate == nullptr || next == nullptr || release == nullptr) {
        return true;
    }
    auto id = step_id<slurm_step_id_t>(job, step);
    job_step_pids_response_msg_t* reply = nullptr;
    // A node that is done answers with an error, and so does slurmctld for a step that is.
    const int error = ask(&id, nullptr, &reply);
    if (reply == nullptr) {
        return error != ESLURM_INVALID_JOB_ID && error != ESLURM_ALREADY_DONE;
    }
    bool found = false;
    if (reply->pid_list != nullptr) {
        const auto nodes = iterate(reply->pid_list);  // it is freed with its list
        while (const auto* const node = static_cast<const job_step_pids_t*>(next(nodes))) {
            found = found || node->pid_cnt > 0;
        }
    }
    release(reply);
    return found;
}

}  // namespace

// The step, and from Slurm 26.05 srun, lasts until this returns.
void end_step_elsewhere(std::uint32_t job, std::uint32_t step, bool heterogeneous) {
    if (const auto kill = SLURM_FUNCTION(slurm_kill_job_step)) {
        std::this_thread::sleep_for(time_for_other_verdicts);
        const Components all = heterogeneous ? components_of(job) : Components{job, 1};
        const auto holds_for_any = [&all](const auto& test) {
            bool holds = false;
            for (std::uint32_t offset = 0; offset < all.count; ++offset) {
                holds = test(all.first + offset) || holds;
            }
            return holds;
        };
        const auto send = [&](std::uint16_t signal) {
            return holds_for_any(
                [&](std::uint32_t part) { return send_signal(kill, part, step, signal) == SLURM_SUCCESS; });
        };
        const auto goes_on = [&] {
            return holds_for_any([&](std::uint32_t part) { return has_processes(part, step); });
        };
        if (!send(SIGTERM)) {
            return;  // the job is over
        }
        for (int second = 0; second < seconds_of_grace && goes_on(); ++second) {
            std::this_thread::sleep_for(std::chrono::seconds(1));
        }
        // Also for a node that has yet to start its tasks.
        send(SIGKILL);
    }
}

}  // namespace torch_env::spank
