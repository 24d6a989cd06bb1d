// What a node's own disks hold of Python: the commands on its PATH, and the packages of the system's Pythons.
#pragma once

#include <map>
#include <string>

#include "core/text.hpp"

namespace torch_env::facts {

// Sorted names, by folder.
using Listings = std::map<std::string, Strings>;

// Of the commands in `path` and the usual folders, only Pythons and launchers.
Listings list_commands(const Strings& path);

// Of the system's site-packages: the modules, and the whole name of each file that extends the search.
Listings list_system_packages();

// Whether a folder is of the kind that those come from.
bool holds_system_packages(const std::string& folder);

// Whether a name among them is that of such a file.
bool extends_search(const std::string& name);

}  // namespace torch_env::facts
