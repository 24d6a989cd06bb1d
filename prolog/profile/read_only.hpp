// Keeps child processes from writing files, with the kernel's Landlock (Linux 5.13).
#pragma once

#include <functional>

#include "core/text.hpp"

namespace torch_env::profile {

// Does `work` in a thread that, like its children, can write only at or under `writable`. If the kernel
// cannot see to that, it does nothing and returns false.
bool run_read_only(const Strings& writable, const std::function<void()>& work);

}  // namespace torch_env::profile
