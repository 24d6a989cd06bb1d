// Names and files from a wheelhouse, a container's command line and image, and the user's pip.conf.
#include "container/image.hpp"
#include "container/invocation.hpp"
#include "target.hpp"
#include "wheels/archive.hpp"
#include "wheels/fit.hpp"
#include "wheels/pip_settings.hpp"

namespace torch_env::fuzz {
namespace {

const Target wheel_names(
    "wheel-name",
    [] {
        return Strings{"torch-2.3.0+cu121-cp310-cp310-manylinux_2_28_aarch64.whl",
                       "torch_npu-2.1.0.post8-1-py2.py3-abi3-any (1).WHL"};
    },
    [](const std::string& input) {
        if (const auto wheel = wheels::read_name(input)) {
            const wheels::Wanted wanted{{Stack::cuda, "12.1"}, {{3, 10}}, false, "aarch64"};
            wheels::tags_misfit(*wheel, wanted);
            wheels::build_misfit(wheel->platform().value_or(Platform{}), wanted);
        }
    });

const Target route_files(
    "wheel-image-pip.conf",
    [] {
        return Strings{"torch/lib/libtorch_cuda.soPK\x05\x06" + std::string(18, '\1'),
                       std::string(32, '\0') + "SIF_MAGIC" + std::string(100, '0'),
                       "[install]\nconstraint = a\n  b\n"};
    },
    [](const std::string& input) {
        const std::string file = scratch().write("input", input);
        wheels::stack_in_archive(file);
        wheels::metadata_in_archive(file);
        container::image_machine(file);
        Environment environment = Environment::from_entries({"PIP_CONFIG_FILE=" + file});
        wheels::add_constraints(environment, "/ours", "");
        require(environment.get("PIP_CONSTRAINT").ends_with("/ours"));
    });

const Target container_commands(
    "apptainer-command", [] { return Strings{"-c x exec -eB /x --env=A=1 --nv a.sif python"}; },
    [](const std::string& input) { container::read_invocation(split(input, ' ', Empty::keep)); });

}  // namespace
}  // namespace torch_env::fuzz
