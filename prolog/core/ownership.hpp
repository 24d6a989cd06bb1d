// Tells the user's own code, which looking never runs, from the site's.
#pragma once

#include <string>

namespace torch_env {

// TORCH_ENV_SITE_ROOT, past any links: a folder that is the site's even for the account that owns it. Or
// empty.
std::string site_root();

// Whether the file, past any links, or a folder above it belongs to the user who runs us. Root has no such
// files: what is root's is the site's. The guards in modulefiles/preview and etc/source-system-file.bash ask
// the same in their own languages.
bool is_users_own(const std::string& file);

// For the rest of this process, which is in a user's image.
void count_everything_as_users_own();

// The user's own, and not a binary. A binary in their folders is one that they installed, as with conda.
bool is_users_script(const std::string& file);

}  // namespace torch_env
