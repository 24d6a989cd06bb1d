#include "helper.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>

#include "core/colour.hpp"
#include "core/files.hpp"
#include "core/process.hpp"

namespace torch_env::spank {
namespace {

// The helper keeps to the deadline itself; this is for when it cannot.
constexpr std::chrono::seconds grace{3};

// P/bin/torch-env for P/lib/slurm/torch_env.so. Nothing in the job has a say in it.
std::string helper_path() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&helper_path), &self);
    const std::string loaded = self.dli_fname == nullptr ? "" : self.dli_fname;
    const std::string plugin = real_path(loaded).value_or(loaded);
    return join_path(parent_path(parent_path(parent_path(plugin))), "bin/torch-env");
}

}  // namespace

Reply ask_helper(protocol::Question question, const Settings& settings, int board) {
    if (!settings.rejected.empty()) {
        question.mistake = fmt::format(
            "plugstack.conf gives torch_env.so the argument '{}'; it takes mode=enforce|warn|off, "
            "config=/ABSOLUTE/PATH and deadline=SECONDS",
            settings.rejected.front());
    }
    question.mode = settings.mode;
    question.config = settings.config;
    question.seconds = static_cast<int>(settings.deadline.count());
    // The job's environment is part of the question: its LD_PRELOAD and library path must not reach the
    // helper.
    ProcessRequest request;
    request.arguments = {helper_path(), "plugin"};
    request.input = protocol::encode(question);
    request.shared_descriptor = board;
    const Result<ProcessOutcome> run = run_process(request, Deadline::in(settings.deadline + grace));
    if (!run) {
        return {{}, run.error().message};
    }
    Reply reply;
    for (const std::string& line : split(run->output, '\n')) {
        if (auto answer = protocol::decode_answer(line)) {
            reply.answer = std::move(answer);
        }
    }
    if (!reply.answer || !reply.answer->complete) {
        const Strings errors = split_lines(trim(run->errors));
        reply.trouble =
            fmt::format("{} {}{}", request.arguments[0], run->succeeded() ? "gave no answer" : run->ending(),
                        errors.empty() ? "" : ": " + errors.back());
    }
    return reply;
}

void tell_user(const std::string& text, const Environment& viewer) {
    if (!text.empty()) {
        struct sigaction ignore {};
        struct sigaction before {};
        ignore.sa_handler = SIG_IGN;
        sigaction(SIGPIPE, &ignore, &before);
        write_all(STDERR_FILENO, coloured_for(STDERR_FILENO, viewer, text));
        sigaction(SIGPIPE, &before, nullptr);
    }
}

}  // namespace torch_env::spank
