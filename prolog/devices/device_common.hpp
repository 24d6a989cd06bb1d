// Wording and parts that the device and driver checks share.
#pragma once

#include "devices/device.hpp"

namespace torch_env::devices {

// "1 NVIDIA GPU", "8 Ascend NPUs"
std::string count_devices(std::size_t count, Stack stack);

// "0,2"
std::string index_list(const std::vector<int>& indexes);

// What a user can do about a broken node.
Fix avoid_node(const slurm::Task& task);

// The ways in which a task that has a device can still go wrong.
Findings check_device_use(const DeviceFacts& facts);

// The option that asks for one device.
std::string gres_option(Stack stack);

}  // namespace torch_env::devices
