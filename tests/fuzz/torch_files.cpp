// The parsers of a torch installation's own text files.
#include "target.hpp"
#include "torch/build.hpp"
#include "torch/preloads.hpp"

namespace torch_env::fuzz {
namespace {

const Target torch_files(
    "torch-files",
    [] {
        return Strings{
            "__version__ = '2.3.0+cu121'\ndebug = False\ncuda: Optional[str] = '12.1'\nhip = None\n",
            "Name: torch\nRequires-Dist: nvidia-cudnn-cu12 (==8.9.2.26) ; platform_system == 'Linux'\n",
            "def _load_global_deps():\n    try:\n        ctypes.CDLL('libtorch_global_deps.so')\n"
            "    except OSError as err:\n        cuda_libs = {'cublas': 'libcublas.so.*[0-9]'}\n"};
    },
    [](const std::string& input) {
        torch::read_preload_rules(input);
        scratch().write("site/torch/version.py", input);
        scratch().write("site/torch-2.3.0.dist-info/METADATA", input);
        static_cast<void>(torch::read_build(scratch() / "site/torch"));
        loader::System system;
        torch::cudnn_built_with(system, {.folder = scratch() / "site/torch"});
    });

}  // namespace
}  // namespace torch_env::fuzz
