#include "srun_exit.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>

#include "client.hpp"
#include "helper.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::spank {
namespace {

struct Watched {
    PluginSettings settings;
    std::string step;
};

// srun exits with 128 plus the highest signal among its tasks. These are above any that ends a step.
constexpr int signal_for(int code) {
    return code == exit_code::refused ? 62 : 61;
}

// Runs before srun's own handler unloads us. glibc lets it call exit, and goes on with the other handlers.
void correct_exit_code(int status, void* argument) noexcept try {
    const Watched& watched = *static_cast<Watched*>(argument);
    // Where the code is a refusal's already, the helper only withdraws the step's mark.
    if (status < exit_code::refused && status != exit_code::our_failure) {
        return;
    }
    for (const int code : {exit_code::refused, exit_code::our_failure}) {
        if (status == 128 + signal_for(code)) {
            tell_user("torch-env: step " + watched.step +
                      " could not start, for the reason above, so its other tasks were ended\n");
            std::exit(code);
        }
    }
    protocol::Question question;
    question.occasion = "ended";
    question.job["step"] = watched.step;
    question.environment = strings_of(environ);
    const protocol::Answer answer =
        ask_helper(question, watched.settings, -1).answer.value_or(protocol::Answer{});
    if (status > exit_code::refused && answer.exit_code != exit_code::may_run) {
        tell_user(answer.report);
        std::exit(answer.exit_code);
    }
} catch (const std::exception& error) {
    slurm_error("torch-env: %s", error.what());
}

}  // namespace

void watch_step(spank_t handle, const PluginSettings& settings) {
    const bool has_several_nodes =
        number(handle, S_JOB_NNODES) > 1 || std::getenv("SLURM_HET_SIZE") != nullptr;
    if (submission_is_ours() && has_several_nodes &&
        std::getenv(protocol::independent_tasks_variable) == nullptr) {
        static Watched watched{settings, step_name(handle)};
        watched.settings.deadline = std::chrono::seconds(3);
        on_exit(correct_exit_code, &watched);
    }
}

void exit_by_signal(int code) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal_for(code));
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    std::signal(signal_for(code), SIG_DFL);
    kill(getpid(), signal_for(code));
}

}  // namespace torch_env::spank
