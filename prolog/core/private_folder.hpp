// A folder of the user's own in /tmp, where anyone can make a name first.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace torch_env {

// /tmp/torch-env-PURPOSE-UID, made if need be. Nothing if it is another's, open to others, or read-only.
std::optional<std::string> private_folder(std::string_view purpose);

}  // namespace torch_env
