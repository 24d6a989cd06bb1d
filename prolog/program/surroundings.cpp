#include "program/surroundings.hpp"

#include "core/files.hpp"

namespace torch_env::program {

std::optional<ActiveEnvironment> other_active_environment(const Interpreter& interpreter,
                                                          const Environment& environment) {
    const std::string variable = environment.get("VIRTUAL_ENV").empty() ? "CONDA_PREFIX" : "VIRTUAL_ENV";
    const std::string prefix = environment.get(variable);
    const std::string python = join_path(prefix, "bin/python");
    if (prefix.empty() || prefix == interpreter.prefix || !is_executable_file(python) ||
        real_path(prefix).value_or("") == real_path(interpreter.prefix).value_or("")) {
        return std::nullopt;
    }
    return ActiveEnvironment{variable, prefix, python};
}

bool finds_nvcc(const Environment& environment) {
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
        if (const std::string home = environment.get(variable); !home.empty()) {
            return is_executable_file(home + "/bin/nvcc");
        }
    }
    return find_program("nvcc", environment, "") || is_executable_file("/usr/local/cuda/bin/nvcc");
}

}  // namespace torch_env::program
