// The options that the plugin adds to srun, sbatch and salloc.
#pragma once

#include <array>

namespace torch_env {

struct PluginOption {
    const char* name;
    const char* argument;  // null for a switch
    const char* help;
    bool argument_is_optional = false;
};

inline constexpr std::array<PluginOption, 6> plugin_options = {{
    {"torch-env", "NAME",
     "load the modules for a PyTorch profile (cu121, rocm6.2, cann8.0.rc1, cpu, auto, none; "
     "see `torch-env list`), or activate a venv or conda environment, and refuse the job if it cannot work"},
    {"torch-check", "enforce|warn|off", "refuse a job that cannot work, only report, or check nothing"},
    {"torch-skip", "LIST", "leave out these checks, by id or by group (see `torch-env explain`)"},
    {"torch-bind", "auto|off", "bind each task to cores near its accelerator"},
    {"torch-dist", nullptr, "set MASTER_ADDR, RANK and the other variables of torch.distributed"},
    {"torch-preflight", "SECONDS",
     "first run a kernel on each task's device and one all-reduce across the step", true},
}};

}  // namespace torch_env
