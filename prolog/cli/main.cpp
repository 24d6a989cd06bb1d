#include <csignal>
#include <exception>

#include "cli/subcommands.hpp"
#include "core/files.hpp"
#include "wire/deadline.hpp"

namespace {

// Under `ulimit -f` a write then fails, and does not end us. Unlike SIG_IGN, exec does not pass this on.
void survive_file_size_limit() {
    if (std::signal(SIGXFSZ, [](int /*signal*/) {}) == SIG_IGN) {
        std::signal(SIGXFSZ, SIG_IGN);
    }
}

}  // namespace

int main(int count, char** words) {
    using namespace torch_env::cli;
    torch_env::Deadline::leave_out_pauses();
    survive_file_size_limit();
    try {
        if (const std::string shared = torch_env::shared_file("lua"); !torch_env::exists(shared)) {
            return our_failure(fmt::format(
                "there is no {}: move the program with its whole tree, or make a symbolic link to it",
                shared));
        }
        std::vector<Subcommand> commands{
            check_command(),    run_command(),       sbatch_command(),  why_command(),    list_command(),
            resolve_command(),  node_command(),      bind_command(),    wheels_command(), enter_command(),
            explain_command(),  report_command(),    doctor_command(),  stats_command(),  plugin_command(),
            preloads_command(), activated_command(), runtime_command(), inside_command()};
        commands.push_back(reference_command(commands));
        return dispatch({words + 1, words + count}, commands, TORCH_ENV_VERSION);
    } catch (const std::exception& error) {
        return our_failure(error.what());
    }
}
