#include "pipeline/target_nodes.hpp"

#include "node/accelerators.hpp"
#include "node/tables.hpp"

namespace torch_env::pipeline {
namespace {

TargetNode machine_at_hand(Context& context, Stack stack) {
    const loader::Host& host = context.system.host();
    TargetNode target{loader::machine_name(host.machine), host.glibc};
    const node::Source source = context.source();
    const auto topology = stack == Stack::cpu ? failure(Error{}) : node::load_topology(source);
    if (!topology) {
        return target;
    }
    const node::Inventory inventory = node::find_accelerators(*topology, source).of(stack);
    target.driver = inventory.driver.version;
    for (const node::Accelerator& device : inventory.devices) {
        target.gpus.push_back(device.architecture);
    }
    if (const auto tables = stack == Stack::cuda ? node::read_nvidia_tables(context.lua) : failure(Error{})) {
        for (const node::PciDevice& device : inventory.on_bus) {
            target.gpus.push_back(tables->architecture(device.device_id));
        }
    }
    std::erase(target.gpus, "");
    return target;
}

}  // namespace

TargetNodes target_nodes(Context& context, Stack stack) {
    return {context.request.source.is_this_machine() ? "this machine" : "the node described",
            {machine_at_hand(context, stack)}};
}

}  // namespace torch_env::pipeline
