// GPU architectures: which a device has, and whether a build has code for it.
#pragma once

#include <map>
#include <string>

#include "core/deadline.hpp"
#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env::node {

enum class Support {
    none,
    by_ptx,  // the driver compiles it on first use
    native,
    unknown,
};

// `gpu` is sm_89 or gfx90a; `build` is as torch.cuda.get_arch_list() gives it.
Support support_for(const std::string& gpu, const Strings& build);

// gfx1030 for HSA_OVERRIDE_GFX_VERSION=10.3.0; empty if it is not of that form.
std::string overridden_gfx(const std::string& version);
std::string gfx_name(unsigned major, unsigned minor, unsigned step);

// sm_NN by PCI address. nvidia-smi makes no CUDA context, but it can take seconds to wake an idle GPU.
Result<std::map<std::string, std::string>> ask_nvidia_smi(const Environment& environment, Deadline deadline);

}  // namespace torch_env::node
