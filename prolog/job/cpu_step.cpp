#include "job/cpu_step.hpp"

#include <algorithm>

#include "node/vendor.hpp"

namespace torch_env {

bool turns_devices_off(const Environment& environment, Stack stack) {
    return std::ranges::any_of(node::filters_of(stack, environment), [&](const std::string& name) {
        const std::string value = environment.find(name).value_or("all");
        return trim(value).empty() || trim(value) == "-1";
    });
}

void forget_device_choice(Environment& environment, Stack also) {
    for (const node::Vendor* vendor : node::all_vendors()) {
        if (vendor->has_slurm_plugin || vendor->stack == also) {
            for (const std::string& name : split(vendor->variables, ' ')) {
                environment.unset(name);
            }
        }
    }
}

bool is_meant_for_cpu(const Job& job) {
    return job.request.task.asked_for_zero || job.is_cpu_script ||
           (job.platform && turns_devices_off(job.program_environment(), job.stack()));
}

bool script_turns_devices_off(const Job& job) {
    const Stack stack = job.stack();
    const auto is_for_cpu = [stack](const Job& command) {
        return command.line.without_devices || turns_devices_off(command.line.environment, stack);
    };
    return job.reading && std::ranges::all_of(job.commands, is_for_cpu) &&
           (job.reading->is_complete() ? !job.commands.empty()
                                       : turns_devices_off(job.reading->environment_at_stop, stack));
}

}  // namespace torch_env
