#include "torch/installation.hpp"

namespace torch_env::torch {

std::optional<Build> build_of(const program::Interpreter* interpreter) {
    const auto build = interpreter != nullptr && interpreter->torch ? read_build(interpreter->torch->folder)
                                                                    : failure(Error{});
    return build ? std::optional(*build) : std::nullopt;
}

std::optional<Platform> platform_of(const program::Interpreter* interpreter) {
    const std::optional<Build> build = build_of(interpreter);
    if (!build) {
        return std::nullopt;
    }
    for (const Toolkit* toolkit : all_toolkits()) {
        if (build->platform.stack == Stack::cpu && !toolkit->companion.empty() &&
            interpreter->distribution(toolkit->companion) != nullptr) {
            return Platform{toolkit->stack, ""};
        }
    }
    return build->platform;
}

Result<Installation> installation_of(const program::Program& program,
                                     const program::Interpreter& interpreter) {
    if (!interpreter.torch) {
        return failure(ErrorKind::missing, "{} has no torch", interpreter.executable);
    }
    return read_build(interpreter.torch->folder).map([&](Build build) {
        return Installation{
            {interpreter.executable, interpreter.path, interpreter.extension_suffixes, program.directory},
            std::move(build)};
    });
}

}  // namespace torch_env::torch
