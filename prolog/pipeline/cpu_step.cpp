#include "pipeline/cpu_step.hpp"

#include <algorithm>

#include "node/visibility.hpp"

namespace torch_env::pipeline {

bool turns_devices_off(const Environment& environment, Stack stack) {
    return std::ranges::any_of(node::filters_of(stack, environment), [&](const std::string& name) {
        const std::string value = environment.find(name).value_or("all");
        return trim(value).empty() || trim(value) == "-1";
    });
}

bool is_meant_for_cpu(const Request& request, const Prepared& prepared) {
    return request.task.asked_for_zero || prepared.is_cpu_script ||
           (prepared.platform &&
            turns_devices_off(prepared.program.environment(prepared.environment), prepared.platform->stack));
}

bool turns_devices_off(const JobCommands& job, const Prepared& prepared) {
    const Stack stack = prepared.platform.value_or(Platform{}).stack;
    const auto is_for_cpu = [stack](const Examined& examined) {
        return examined.command.without_devices || turns_devices_off(examined.command.environment, stack);
    };
    return std::ranges::all_of(job.commands, is_for_cpu) &&
           (job.reading.is_complete() ? !job.commands.empty()
                                      : turns_devices_off(job.reading.environment_at_stop, stack));
}

}  // namespace torch_env::pipeline
