// All that the verdict at submission needs to know of a node. Nodes of which it is the same are one kind.
#pragma once

#include <memory>
#include <string>

#include "core/environment.hpp"
#include "core/json.hpp"
#include "facts/listings.hpp"
#include "facts/mounts.hpp"
#include "loader/remote.hpp"
#include "node/accelerators.hpp"

namespace torch_env::facts {

// Of the files in the store. Facts of another format are not used.
inline constexpr int format = 1;

struct Kind {
    std::string os;  // "rocky 9.4"
    std::shared_ptr<const loader::Remote> system;
    // Without addresses. A driver's version is libcuda's where that is newer, as under cuda-compat.
    node::Accelerators accelerators;
    bool confines_devices = false;  // a job can open only those that it asked for
    Mounts mounts;
    Listings commands;  // both are empty in the facts of earlier releases
    Listings packages;
    Environment login;      // the search paths that /etc/profile sets, MODULEPATH among them
    Strings local_modules;  // those whose files are on the node's own disks
    // Set only where the submit host stands in for nodes without facts: the folders that they are taken to
    // share with it. Their hardware is unknown, and their system a guess.
    std::optional<Strings> presumed_shared;
};

std::string own_os();

// Kinds often have the same system, which is most of their size, so it is kept apart.
Json system_json(const loader::Remote& system);
Json kind_json(const Kind& kind);

// Each throws if the JSON is not what the above write.
loader::Remote system_from(const Json& json);
Kind kind_from(const Json& json, std::shared_ptr<const loader::Remote> system);

// "x86_64, rocky 9.4, 4 x NVIDIA A100-SXM4-40GB, driver 535.216.03"
std::string kind_text(const Kind& kind);

}  // namespace torch_env::facts
