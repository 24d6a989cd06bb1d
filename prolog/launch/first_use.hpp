// Where a program has PyTorch compile something while it runs.
#pragma once

#include "launch/launch.hpp"

namespace torch_env::launch {

// The surest torch.compile that uses Inductor, unless something turns it off or hides its errors.
std::optional<Call> call_of_compile(const Launch& launch);
// Those of torch.utils.cpp_extension that are expected to run.
std::vector<Call> loads_of_extensions(const Code& code);

}  // namespace torch_env::launch
