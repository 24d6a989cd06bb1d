#include "install/wheelhouse_checks.hpp"

#include <algorithm>

#include "core/check.hpp"

namespace torch_env::install {

const Check wheelhouse_pinned({
    .id = "wheelhouse.pinned",
    .needs = Needs::tools,
    .text = R"(
The profile has a wheelhouse, so pip and uv were given a constraints file that holds torch, torchvision, torchaudio
and torch_npu to the site's builds. Your own index, links and constraints still apply. If pip reports a conflict
with one of these constraints, your requirements ask for a release that the site does not have. If the constraint is
`torch==0+no.site.wheel.for.this.python`, it has none for your Python.

Run `torch-env wheels --env NAME` to see what there is. Skip this id to leave pip alone.)",
});

const Check wheelhouse_not_pinned({
    .id = "wheelhouse.not-pinned",
    .needs = Needs::tools,
    .text = R"(
The constraints file could be saved neither in `~/.cache/torch-env` nor in `/tmp`, so pip may take a CPU-only torch
from PyPI. Make room in one of them, or install with the command that `torch-env wheels` prints.)",
});

const Check wheelhouse_unreadable({
    .id = "wheelhouse.unreadable",
    .needs = Needs::tools,
    .text = R"(
The folder does not exist here, or you may not list it. A job still runs, but pip is not held to the site's torch.
If the path is the profile's, tell the administrators.)",
});

const Check wheelhouse_empty({
    .id = "wheelhouse.empty",
    .needs = Needs::tools,
    .text = R"(
The folder has no wheel of torch. Subfolders are not searched, because pip does not search them either. Name the
folder that holds the `.whl` files.)",
});

const Check wheelhouse_no_fit({
    .id = "wheelhouse.no-fit",
    .needs = Needs::tools,
    .text = R"(
The folder has wheels of torch, but none for this profile, Python and kind of node together. `torch-env wheels`
gives the reason for each. Most often the site has built for one Python release: create your environment with that
one.)",
});

const Check wheelhouse_damaged({
    .id = "wheelhouse.damaged",
    .needs = Needs::tools,
    .text = R"(
A picked file is empty, unreadable or not a whole zip archive, so pip will reject it. A copy was probably
interrupted. Pick another release with `--torch`, and tell the administrators.)",
});

const Check wheelhouse_other_machine({
    .id = "wheelhouse.other-machine",
    .needs = Needs::tools,
    .text = R"(
The wheels were picked for the compute nodes, and your Python is for the login node's other architecture. Create
the environment in a job on a compute node, and run the pip command there.)",
});

const Check wheelhouse_partition({
    .id = "wheelhouse.partition",
    .needs = Needs::tools,
    .text = R"(
The site has no facts of the partition's nodes, or Slurm did not say which they are. The wheels were picked for the
nodes that have facts, or else for this machine, and may not suit the others. Run `torch-env wheels` in a job on that
partition, or name its architecture with `--machine`. The administrators gather facts with `torch-env node --collect`.)",
});

Finding unreadable_wheelhouse(const std::string& path, const Error& error) {
    return {wheelhouse_unreadable,
            Basis::proof,
            fmt::format("the wheelhouse {}{}", path,
                        error.kind == ErrorKind::missing ? " does not exist" : " cannot be read"),
            {{"error", error.message}}};
}

Finding no_wheel_fits(const wheels::Wheelhouse& house, const std::string& target) {
    const auto& wheels = house.wheels();
    if (std::ranges::find(wheels, "torch", &wheels::Wheel::package) != wheels.end()) {
        return {wheelhouse_no_fit, Basis::proof,
                fmt::format("no torch in {} fits {}", house.folder(), target)};
    }
    const bool is_empty = wheels.empty() && house.strangers().empty();
    return {wheelhouse_empty, Basis::proof,
            fmt::format("the wheelhouse {}{}", house.folder(),
                        is_empty ? " is empty" : " has no wheel of torch")};
}

Finding pip_is_pinned(const std::string& folder, const std::string& constraints) {
    return {wheelhouse_pinned,
            Basis::advice,
            "pip and uv take torch from the site's wheelhouse",
            {{"wheelhouse", folder}, {"constraints", constraints}}};
}

Finding pip_is_not_pinned(const std::string& folder, const Error& error) {
    return {wheelhouse_not_pinned,
            Basis::suspicion,
            "pip may install a torch that is not the site's: its constraints could not be set up",
            {{"wheelhouse", folder}, {"error", error.message}}};
}

Finding picked_for_unknown_nodes(const std::string& doubt) {
    return {wheelhouse_partition,
            Basis::suspicion,
            doubt,
            {},
            {{"srun --partition=NAME torch-env wheels ...", false, "picks on one of those nodes"}}};
}

Finding damaged_wheel(const std::string& path, const Error& error) {
    return {wheelhouse_damaged, Basis::suspicion, fmt::format("{} {}", path, error.message)};
}

Finding python_for_other_machine(const std::string& python, const std::string& own,
                                 const std::string& nodes) {
    return {wheelhouse_other_machine,
            Basis::suspicion,
            fmt::format("this Python is for {}, so it cannot install wheels for {}", own, nodes),
            {{"interpreter", python}},
            {{"srun --pty bash", false, "and create the environment there, on a compute node"}}};
}

}  // namespace torch_env::install
