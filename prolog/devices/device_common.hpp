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

// The option that asks for devices.
std::string gres_option(Stack stack, long count = 1);

}  // namespace torch_env::devices
