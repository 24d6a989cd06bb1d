// The exit codes of torch-env and of a task that it stops, from sysexits.h.
#pragma once

namespace torch_env::exit_code {

inline constexpr int may_run = 0;
inline constexpr int usage = 64;
inline constexpr int our_failure = 70;  // or the site's
inline constexpr int refused = 78;

// What a stopped task dies of where no mark in the job's record can tell srun its code. srun reports the
// highest signal among its tasks, and these are above any that ends a step.
constexpr int signal_for(int code) {
    return code == refused ? 62 : 61;
}

}  // namespace torch_env::exit_code
