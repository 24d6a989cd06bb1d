// torch-env enter: runs a command in the image of the job's profile. The shims call it.
#include "cli/exec_command.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "container/entry.hpp"
#include "install/container.hpp"

namespace torch_env::cli {
namespace {

int enter(const Arguments& arguments) {
    const Environment environment = Environment::of_this_process();
    std::optional<container::Entry> entry = container::Entry::read(environment);
    if (!entry || arguments.words.empty()) {
        return usage_error(
            "enter needs a command, under a profile that has an image, as in: "
            "srun --torch-env=NAME torch-env enter -- bash");
    }
    // The script may have loaded one since the job started.
    entry->runtime =
        entry->runtime.empty() ? container::find_runtime(environment).value_or("") : entry->runtime;
    if (entry->runtime.empty()) {
        return stop_for(install::no_runtime(entry->image), arguments);
    }
    const ProcessRequest inside = container::entering(*entry, arguments.words, environment);
    return exec_command({.command = inside.arguments}, inside.environment);
}

}  // namespace

Subcommand enter_command() {
    return {"enter", "Inside a job, run a command in its profile's image", {}, "COMMAND", enter};
}

}  // namespace torch_env::cli
