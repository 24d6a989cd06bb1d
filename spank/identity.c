/* In C because SPANK_PLUGIN defines constants, which C++ would keep private to this file. */
#include <slurm/spank.h>

SPANK_PLUGIN(torch_env, 1)
