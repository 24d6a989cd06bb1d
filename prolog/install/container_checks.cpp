#include "install/container_checks.hpp"

#include "core/check.hpp"
#include "program/pasting.hpp"

namespace torch_env::install {

const Check container_image({
    .id = "container.image",
    .needs = Needs::tools,
    .is_of_container = true,
    .earlier_command_may_mend = true,
    .text = R"(
The image does not exist on this node, cannot be read, is cut short, or is not an image at all. A relative path
counts from the job's working directory, and a login node's `/tmp` is not the compute node's. Pull the image again
into a shared folder. If it is the profile's image, tell the administrators.

The Python inside is checked at submission, if the image is a file or folder that exists by then and the command after it
is `python`, a launcher or another Python program. An image of your own must do no more than set variables in its
`%environment`, and `run` needs a runscript that only hands its arguments on. Overlays, `--fakeroot` and `--app` are not
followed.)",
});

const Check container_architecture({
    .id = "container.architecture",
    .needs = Needs::tools,
    .is_of_container = true,
    .text = R"(
The image is built for another CPU architecture than the node's. `apptainer pull` takes the architecture of the
machine that it runs on, so pull with `--arch arm64` for aarch64 nodes, or pull in a job. On a node that emulates
the image's architecture this is only a warning.)",
});

const Check container_no_runtime({
    .id = "container.no-runtime",
    .needs = Needs::tools,
    .is_of_container = true,
    .text = R"(
The profile has an image, but neither `apptainer` nor `singularity` is on PATH, and no module of either name
provides one. Load the module that does before you submit. The administrators can name it in the profile's
`modules`.)",
});

const Check container_no_gpu({
    .id = "container.no-gpu",
    .needs = Needs::tools,
    .is_of_container = true,
    .text = R"(
Without `--nv` (or `--rocm`), the host's driver is not put into the container, and PyTorch runs on the CPU. Loading
a cuda module does not help. Nothing else was found that turns the switch on: `APPTAINER_NV`, `SINGULARITY_NV`,
`always use nv` in the site's `apptainer.conf`, or a wrapper script. Add the switch after `exec` or `run`.)",
});

const Check container_bypassed({
    .id = "container.bypassed",
    .needs = Needs::tools,
    .is_of_container = true,
    .text = R"(
The profile has an image, but the command names a Python by its path, or is a script whose `#!` line does. That
Python is the host's, and the profile loads no toolkit for it. Write plain `python` or `torchrun`, or
`torch-env enter -- PATH` for a program inside the image.)",
});

const Check container_former_packages({
    .id = "container.former-packages",
    .needs = Needs::tools,
    .is_of_container = true,
    .text = R"(
You have packages in `~/.local/share/torch-env/NAME`, where earlier releases of torch-env let pip install for every
image of that file name. Each image now has a folder of its own, and this one's does not exist yet. If the packages
were installed for this image, copy them with the command shown; the old folder stays as it is. Otherwise make the
new folder, or install anything with pip under the profile, and the warning ends.)",
});

Findings check_image(const ImageFacts& facts) {
    Finding finding{.id = container_image, .basis = Basis::proof, .culprit = facts.owner};
    finding.cause.file = facts.path;
    const bool is_the_sites = facts.owner == Culprit::site;
    if (is_the_sites) {
        finding.fixes = {
            {"torch-env list", false, "shows the other profiles; please tell the administrators"}};
    }
    if (!facts.machine) {
        finding.summary = fmt::format("the image {} {}", facts.path, facts.machine.error().message);
        if (!is_the_sites) {
            finding.fixes = {{"ls -lL " + program::path_word(facts.path), false,
                              "correct the path, or pull the image to a folder that the nodes see"}};
        }
        return {{finding}};
    }
    if (facts.machine->empty()) {
        return {{}, {{container_architecture, facts.path + " does not state its architecture"}}};
    }
    if (*facts.machine == facts.node_machine) {
        return {};
    }
    finding.id = container_architecture;
    finding.basis = facts.emulated ? Basis::suspicion : Basis::proof;
    finding.summary = fmt::format("the image {} is built for {}, and this node is {}", facts.path,
                                  *facts.machine, facts.node_machine);
    // The same profile may be right in another partition.
    finding.culprit = Culprit::job;
    if (!is_the_sites) {
        const std::string name = facts.node_machine == "aarch64"  ? "arm64"
                                 : facts.node_machine == "x86_64" ? "amd64"
                                                                  : facts.node_machine;
        finding.fixes = {{fmt::format("apptainer pull --arch {} IMAGE.sif docker://...", name)}};
    }
    return {{finding}};
}

Finding no_runtime(const std::string& image, Basis basis) {
    return {
        container_no_runtime,
        basis,
        "the profile has an image, and neither apptainer nor singularity is on PATH or among the modules",
        {{"image", image}},
        {{"module spider apptainer singularity", false, "load it first, and please tell the administrators"}},
        Culprit::site};
}

Finding no_gpu_switch(const std::string& vendor, const std::string& start, bool is_switched_off) {
    return {container_no_gpu,
            Basis::suspicion,
            fmt::format("the container is started without --{}, so PyTorch in it will find no GPU", vendor),
            {},
            {{"--" + vendor, false,
              is_switched_off ? "in place of --no-" + vendor : fmt::format("add it after `{}`", start)}}};
}

Finding packages_left_behind(const std::string& former, const std::string& own) {
    return {container_former_packages,
            Basis::suspicion,
            "the image does not see the packages that pip installed for images of its file name",
            {{"packages", former}},
            {{fmt::format("mkdir -p {} && cp -an {} {}", shell_quote(own), shell_quote(former + "/."),
                          shell_quote(own)),
              false, "if they were for this image; else the mkdir alone"}}};
}

Finding image_bypassed(const std::string& interpreter, const std::string& image) {
    return {container_bypassed,
            Basis::suspicion,
            "the command runs a Python of the host's, outside the profile's image",
            {{"interpreter", interpreter}, {"image", image}},
            {{"python SCRIPT", false, "without a path, python and torchrun are the image's"}}};
}

}  // namespace torch_env::install
