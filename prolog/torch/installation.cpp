#include "torch/installation.hpp"

namespace torch_env::torch {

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
