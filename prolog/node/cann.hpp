// The CANN toolkit that an environment points to.
#pragma once

#include <string>

#include "core/environment.hpp"

namespace torch_env::node {

struct Cann {
    std::string home;  // empty if the environment names none
    std::string version;
    std::string inner_version;     // V100R001C21SPC001B238
    std::string accepted_drivers;  // "[V100R001C20],[V100R001C21]"
    bool has_python_compiler = false;
    std::string broken_variable;  // one that torch_npu insists on, and that names no folder
    Strings missing_parts;        // folders of the toolkit that torch_npu looks for
};

Cann read_cann(const Environment& environment);

}  // namespace torch_env::node
