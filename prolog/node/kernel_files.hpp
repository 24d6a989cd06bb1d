// The small text files that the kernel and the drivers publish. One that cannot be read is empty.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/text.hpp"
#include "node/source.hpp"

namespace torch_env::node {

// Without surrounding white space.
std::string read_value(const std::string& path);

// Lines of KEY, `separator`, VALUE. Keys are in lower case.
using Fields = std::map<std::string, std::string>;
Fields read_fields(const std::string& path, char separator);

// Each N for which the folder has an entry PREFIXN, ascending.
std::vector<int> numbered_names(const std::string& folder, std::string_view prefix);

// Whether the kernel says that it has not loaded this module. A container that hides /proc says nothing.
bool kernel_lacks_module(const Source& source, std::string_view module);

}  // namespace torch_env::node
