#include "devices/device_common.hpp"

namespace torch_env::devices {

std::string count_devices(std::size_t count, Stack stack) {
    return fmt::format("{} {}{}", count, node::vendor_of(stack).noun, count == 1 ? "" : "s");
}

std::string index_list(const std::vector<int>& indexes) {
    std::string list;
    for (const int index : indexes) {
        list += fmt::format("{}{}", list.empty() ? "" : ",", index);
    }
    return list;
}

Fix avoid_node(const slurm::Task& task) {
    if (!task.in_job() || task.node.empty()) {
        return {"torch-env node", false, "send what it prints to the machine's administrators"};
    }
    return {"--exclude=" + shell_quote(task.node), false,
            "submit again with this, and tell the administrators"};
}

std::string gres_option(Stack stack, long count) {
    return fmt::format("--gres={}:{}", node::vendor_of(stack).gres, count);
}

}  // namespace torch_env::devices
