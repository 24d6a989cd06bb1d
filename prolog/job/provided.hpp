// What a trial load and the machine provide, in the terms of the Lua module search.
#pragma once

#include "job/session.hpp"

namespace torch_env {

// { cuda = [{path, major, release, newest_gcc, from_system}], cudnn = [{path, version, cuda, from_system}],
//   libstdcxx = {path, glibcxx, from_system}, and for each other stack, rocm = {path, release} }
Json provided_runtimes(loader::System& system, const Environment& environment);

// Of the machine's NVIDIA GPUs, as sm_70; empty where it is not known.
Strings gpu_architectures(Machine& machine, Lua& lua);

}  // namespace torch_env
