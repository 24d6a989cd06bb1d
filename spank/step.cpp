#include "step.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <new>

#include "helper.hpp"
#include "srun_exit.hpp"
#include "step_kill.hpp"
#include "wire/deadline.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::spank {
namespace {

constexpr std::uint32_t batch_step = 0xfffffffb;
constexpr std::uint32_t interactive_step = 0xfffffffa;

struct Flags {
    std::atomic<bool> a_task_was_stopped;
    std::atomic<bool> trouble_was_told;
};

// Both vanish from a task when it execs, so the user's program can touch neither.
int board = -1;
Flags* flags = nullptr;
std::optional<std::pair<dev_t, ino_t>> root_of_node;

protocol::Question describe_task(spank_t handle) {
    protocol::Question question;
    const std::uint32_t step = number(handle, S_JOB_STEPID);
    question.occasion = step == batch_step ? "batch" : step == interactive_step ? "interactive" : "step";
    question.job["step"] = step_name(handle);
    int count = 0;
    char** arguments = nullptr;
    if (spank_get_item(handle, S_JOB_ARGV, &count, &arguments) == ESPANK_SUCCESS && arguments != nullptr) {
        question.command.assign(arguments, arguments + count);
    }
    char** entries = nullptr;
    spank_get_item(handle, S_JOB_ENV, &entries);
    question.environment = strings_of(entries);
    question.local_rank = static_cast<int>(number(handle, S_TASK_ID));
    question.local_tasks = static_cast<int>(number(handle, S_JOB_LOCAL_TASK_COUNT));
    return question;
}

void set_variables(spank_t handle, const Patch& changes) {
    for (const auto& [name, value] : changes) {
        if (value) {
            spank_setenv(handle, name.c_str(), value->c_str(), 1);
        } else {
            spank_unsetenv(handle, name.c_str());
        }
    }
}

void bind(const std::vector<int>& cpus) {
    std::array<cpu_set_t, 16> mask{};  // one holds 1,024 CPUs
    for (const int cpu : cpus) {
        CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
    }
    if (!cpus.empty()) {
        sched_setaffinity(0, sizeof mask, mask.data());
    }
}

std::pair<dev_t, ino_t> root_folder() {
    struct stat status {};
    stat("/", &status);
    return {status.st_dev, status.st_ino};
}

// A plugin listed before us, such as pyxis, may have moved the task into a container. Even if the helper is
// to be found there, the site's files and modules need not be, so nothing is held against the job.
Reply reply_in_container(Reply reply) {
    if (reply.answer && reply.answer->complete && reply.answer->exit_code == exit_code::may_run) {
        return reply;
    }
    return {
        protocol::Answer{},
        "the task is already in a container; torch_env.so must be listed before the plugin that enters it"};
}

protocol::Options default_of_step(spank_t handle, const PluginSettings& settings) {
    const char* const partition = job_variable(handle, "SLURM_JOB_PARTITION");
    return partition == nullptr || *partition == '\0'
               ? protocol::Options{}
               : defaults_for(step_options(handle), settings, partition);
}

// Slurm's process tracker spares processes named like slurmstepd, even from SIGKILL. Exec renames us again.
void become_killable() {
    prctl(PR_SET_NAME, "torch-env-task");
    // On 24.11 we still have slurmstepd's handlers, which exec would drop too.
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
        if (std::signal(signal, SIG_DFL) == SIG_IGN) {
            std::signal(signal, SIG_IGN);
        }
    }
}

// Requeueing a job sends it SIGTERM, and the helper would die with us before it has excluded the node.
void have_job_moved(protocol::Question question, const std::string& reason, const PluginSettings& settings) {
    std::signal(SIGTERM, SIG_IGN);
    question.occasion = "move";
    question.job["reason"] = reason;
    tell_user(ask_helper(std::move(question), settings, -1).answer.value_or(protocol::Answer{}).report);
}

}  // namespace

void open_step(spank_t handle, const PluginSettings& settings) {
    if (!asks_for_profile(step_options(handle)) && default_of_step(handle, settings).empty()) {
        return;
    }
    root_of_node = root_folder();
    board = memfd_create("torch-env-board", MFD_CLOEXEC);
    void* page = mmap(nullptr, sizeof(Flags), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    flags = page == MAP_FAILED ? nullptr : new (page) Flags{};
}

void start_task(spank_t handle, const PluginSettings& settings) {
    const protocol::Options options = step_options(handle);
    set_variables(handle, inheritance(options));
    const protocol::Options defaults = default_of_step(handle, settings);
    if (!asks_for_profile(options) && defaults.empty()) {
        return;
    }
    become_killable();
    Deadline::leave_out_pauses();
    protocol::Question question = describe_task(handle);
    question.options = options;
    question.defaults = defaults;

    const bool in_container = root_of_node && root_of_node != root_folder();
    Reply reply = ask_helper(question, settings, board);
    if (!defaults.empty() && (!reply.answer || in_container)) {
        return;  // nothing has shown that this job is any of our business
    }
    reply = in_container ? reply_in_container(std::move(reply)) : std::move(reply);
    // A helper that never answered has loaded no modules.
    const protocol::Answer answer = reply.answer.value_or(
        protocol::Answer{false, enforces(options, settings) ? exit_code::our_failure : exit_code::may_run});

    tell_user(answer.report);
    // Once for the node, whichever task's helper it was.
    if (!answer.complete && (flags == nullptr || !flags->trouble_was_told.exchange(true))) {
        const bool lacks_modules = answer.changes.empty() && !in_container;
        tell_user(
            (lacks_modules ? "torch-env: the modules could not be set up: " : "torch-env: not checked: ") +
            reply.trouble + '\n');
    }
    if (answer.exit_code != exit_code::may_run) {
        if (flags != nullptr && answer.ends_step &&
            job_variable(handle, protocol::independent_tasks_variable) == nullptr) {
            flags->a_task_was_stopped = true;
        }
        if (!answer.reason_to_move.empty()) {
            have_job_moved(question, answer.reason_to_move, settings);
        }
        if (answer.lacks_mark) {
            exit_by_signal(answer.exit_code);
        }
        _exit(answer.exit_code);  // not exit(): the handlers are slurmstepd's
    }
    set_variables(handle, answer.changes);
    bind(answer.cpus);
}

void close_step(spank_t handle) {
    if (flags == nullptr || !flags->a_task_was_stopped) {
        return;
    }
    const std::uint32_t step = number(handle, S_JOB_STEPID);
    // SPANK's counts leave out the step's other components. Within a plain job, this variable does not.
    const char* const tasks = job_variable(handle, "SLURM_STEP_NUM_TASKS");
    const bool has_other_nodes = std::max<long>(number(handle, S_JOB_TOTAL_TASK_COUNT),
                                                parse_integer(tasks == nullptr ? "" : tasks).value_or(0)) >
                                 number(handle, S_JOB_LOCAL_TASK_COUNT);
    const bool heterogeneous = job_variable(handle, "SLURM_HET_SIZE") != nullptr;
    if ((has_other_nodes || heterogeneous) && step < interactive_step) {
        end_step_elsewhere(number(handle, S_JOB_ID), step, heterogeneous);
    }
}

}  // namespace torch_env::spank
