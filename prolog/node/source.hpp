// Where facts about a node come from: this machine, or saved copies of another's.
#pragma once

#include <string>
#include <string_view>

namespace torch_env::node {

struct Source {
    std::string topology_file;  // hwloc XML
    std::string sysroot;        // a folder that stands for /, with dev, proc, sys and the driver's files

    bool is_this_machine() const { return topology_file.empty() && sysroot.empty(); }
    // A topology alone describes hardware: this machine's /dev and /proc are not that node's.
    bool has_files() const { return topology_file.empty() || !sysroot.empty(); }
    // Where to read what the node calls `absolute`.
    std::string path(std::string_view absolute) const { return sysroot + std::string(absolute); }
};

}  // namespace torch_env::node
