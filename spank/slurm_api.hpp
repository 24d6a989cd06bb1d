// Slurm's header, with C linkage for the callbacks that it declares outside its own extern "C".
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {
#include <slurm/spank.h>
}
#pragma GCC visibility pop
