// The exit codes of torch-env and of a task that it stops, from sysexits.h.
#pragma once

namespace torch_env::exit_code {

inline constexpr int may_run = 0;
inline constexpr int usage = 64;
inline constexpr int our_failure = 70;  // or the site's
inline constexpr int refused = 78;

}  // namespace torch_env::exit_code
