#include "helper.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "wire/child.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::spank {
namespace {

// The helper keeps to the deadline itself; this is for when it cannot.
constexpr std::chrono::seconds grace{3};

// P/bin/torch-env for P/lib/slurm/torch_env.so. Nothing in the job has a say in it.
std::string helper_path() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&helper_path), &self);
    std::string path = self.dli_fname == nullptr ? "" : self.dli_fname;
    if (std::array<char, PATH_MAX> real{}; realpath(path.c_str(), real.data()) != nullptr) {
        path = real.data();
    }
    for (int level = 0; level < 3; ++level) {
        path.resize(std::min(path.rfind('/'), path.size()));
    }
    return path + "/bin/torch-env";
}

std::string why_no_answer(const ProcessOutcome& run) {
    if (run.start_error != 0) {
        return ": " + std::generic_category().message(run.start_error);
    }
    const std::string_view errors = trim(run.errors);
    const std::string last_line(errors.substr(errors.rfind('\n') + 1));
    return ' ' + (run.succeeded() ? "gave no answer" : run.ending()) + (errors.empty() ? "" : ": ") +
           last_line;
}

}  // namespace

Strings strings_of(char** array) {
    Strings copies;
    for (; array != nullptr && *array != nullptr; ++array) {
        copies.emplace_back(*array);
    }
    return copies;
}

Reply ask_helper(protocol::Question question, const PluginSettings& settings, int board) {
    question.mode = settings.mode;
    question.config = settings.config;
    question.seconds = static_cast<int>(settings.deadline.count());
    question.rejected = settings.rejected;
    question.terminal = isatty(STDERR_FILENO) != 0;
    // The job's environment is part of the question: its LD_PRELOAD and library path must not reach the
    // helper.
    const std::string input = protocol::encode(question);
    const std::string helper = helper_path();
    // The helper watches its own children's. Those of site.lua are Slurm's to end, on a node.
    const Strays strays = board < 0 ? Strays::end : Strays::unwatched;
    const ProcessOutcome run = run_child({{helper, "plugin"}, {}, "", input, board, {}, strays},
                                         Deadline::in(settings.deadline + grace));
    Reply reply;
    for (const std::string& line : split(run.output, '\n')) {
        if (auto answer = protocol::decode_answer(line)) {
            reply.answer = std::move(answer);
        }
    }
    if (!reply.answer || !reply.answer->complete) {
        reply.trouble = helper + why_no_answer(run);
    }
    return reply;
}

void tell_user(const std::string& text) {
    struct sigaction ignore {};
    struct sigaction before {};
    ignore.sa_handler = SIG_IGN;
    sigaction(SIGPIPE, &ignore, &before);
    write_all(STDERR_FILENO, text);
    sigaction(SIGPIPE, &before, nullptr);
}

}  // namespace torch_env::spank
