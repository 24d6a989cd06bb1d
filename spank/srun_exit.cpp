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
    bool may_be_refused = true;
};

// Runs before srun's own handler unloads us. glibc lets it call exit, and goes on with the other handlers.
void correct_exit_code(int status, void* argument) noexcept try {
    const Watched& watched = *static_cast<Watched*>(argument);
    // Where the code is a refusal's already, the helper only withdraws the step's mark.
    if (status < exit_code::refused && status != exit_code::our_failure) {
        return;
    }
    for (const int code : {exit_code::refused, exit_code::our_failure}) {
        if (watched.may_be_refused && status == 128 + exit_code::signal_for(code)) {
            tell_user("torch-env: step " + watched.step +
                      " could not start, so its other tasks were ended; its error output has the reason\n");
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
    const bool has_several_nodes = number(handle, S_JOB_NNODES) > 1 || submission_is_heterogeneous() ||
                                   std::getenv("SLURM_HET_SIZE") != nullptr;
    if (submission_is_ours() && has_several_nodes &&
        std::getenv(protocol::independent_tasks_variable) == nullptr) {
        static Watched watched{settings, step_name(handle), enforces(given_options(), {})};
        watched.settings.deadline = std::chrono::seconds(3);
        on_exit(correct_exit_code, &watched);
    }
}

void exit_by_signal(int code) {
    const int signal = exit_code::signal_for(code);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    std::signal(signal, SIG_DFL);
    kill(getpid(), signal);
}

}  // namespace torch_env::spank
