#include <exception>

#include "cli/subcommands.hpp"

int main(int count, char** words) {
    using namespace torch_env::cli;
    try {
        return dispatch({words + 1, words + count},
                        {
                            check_command(),
                            run_command(),
                            list_command(),
                            resolve_command(),
                            node_command(),
                            bind_command(),
                            wheels_command(),
                            enter_command(),
                            explain_command(),
                            doctor_command(),
                            plugin_command(),
                            preloads_command(),
                        },
                        TORCH_ENV_VERSION);
    } catch (const std::exception& error) {
        return our_failure(error.what());
    }
}
