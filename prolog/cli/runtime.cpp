// torch-env runtime STACK LIBRARY: the child of devices::ask_runtime.
#include "devices/runtime.hpp"

#include <unistd.h>

#include "cli/subcommands.hpp"

namespace torch_env::cli {
namespace {

int call_runtime(const Arguments& arguments) {
    const auto stack = arguments.words.size() == 2 ? parse_stack(arguments.words.front()) : std::nullopt;
    if (!stack) {
        return usage_error("this command is for torch-env itself");
    }
    _exit(devices::answer_for_runtime(*stack, arguments.words.back()));  // a driver's exit handlers can hang
}

}  // namespace

Subcommand runtime_command() {
    return {"runtime", "", {}, "WORDS", call_runtime};
}

}  // namespace torch_env::cli
