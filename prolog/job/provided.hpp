// What a trial load provides, in the terms of the Lua module rule.
#pragma once

#include "core/environment.hpp"
#include "core/json.hpp"
#include "loader/system.hpp"

namespace torch_env {

// { cuda = [{path, major, release, newest_gcc, from_system}], cudnn = [{path, version, cuda, from_system}],
//   libstdcxx = {path, glibcxx, from_system}, and for each other stack, rocm = {path, release} }
Json provided_runtimes(loader::System& system, const Environment& environment);

}  // namespace torch_env
