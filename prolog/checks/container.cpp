#include "checks/container.hpp"

#include "program/pasting.hpp"

namespace torch_env::checks {

Findings check_image(const ImageFacts& facts) {
    Finding finding{.id = "container.image", .basis = Basis::proof, .culprit = facts.owner};
    const bool is_the_sites = facts.owner == Culprit::site;
    if (is_the_sites) {
        finding.fixes = {
            {"torch-env list", false, "shows the other profiles; please tell the administrators"}};
    }
    if (!facts.machine) {
        finding.summary = concat("the image ", facts.path, ' ', facts.machine.error().message);
        if (!is_the_sites) {
            finding.fixes = {{"ls -lL " + program::path_word(facts.path), false,
                              "correct the path, or pull the image to a folder that the nodes see"}};
        }
        return {{finding}};
    }
    if (facts.machine->empty()) {
        return {{}, {{"container.architecture", facts.path + " does not state its architecture"}}};
    }
    if (*facts.machine == facts.node_machine) {
        return {};
    }
    finding.id = "container.architecture";
    finding.basis = facts.emulated ? Basis::suspicion : Basis::proof;
    finding.summary = concat("the image ", facts.path, " is built for ", *facts.machine,
                             ", and this node is ", facts.node_machine);
    // The same profile may be right in another partition.
    finding.culprit = Culprit::job;
    if (!is_the_sites) {
        const std::string name = facts.node_machine == "aarch64"  ? "arm64"
                                 : facts.node_machine == "x86_64" ? "amd64"
                                                                  : facts.node_machine;
        finding.fixes = {{concat("apptainer pull --arch ", name, " IMAGE.sif docker://...")}};
    }
    return {{finding}};
}

Finding no_runtime(const std::string& image) {
    return {
        "container.no-runtime",
        Basis::proof,
        "the profile has an image, and neither apptainer nor singularity is on PATH or among the modules",
        {{"image", image}},
        {{"module spider apptainer singularity", false, "load it first, and please tell the administrators"}},
        Culprit::site};
}

Finding no_gpu_switch(const std::string& vendor, const std::string& start, bool is_switched_off) {
    return {"container.no-gpu",
            Basis::suspicion,
            concat("the container is started without --", vendor, ", so PyTorch in it will find no GPU"),
            {},
            {{"--" + vendor, false,
              is_switched_off ? "in place of --no-" + vendor : concat("add it after `", start, '`')}}};
}

Finding packages_left_behind(const std::string& former, const std::string& own) {
    return {"container.former-packages",
            Basis::suspicion,
            "the image does not see the packages that pip installed for images of its file name",
            {{"packages", former}},
            {{concat("mkdir -p ", shell_quote(own), " && cp -an ", shell_quote(former + "/."), ' ',
                     shell_quote(own)),
              false, "if they were for this image; else the mkdir alone"}}};
}

Finding image_bypassed(const std::string& interpreter, const std::string& image) {
    return {"container.bypassed",
            Basis::suspicion,
            "the command runs a Python of the host's, outside the profile's image",
            {{"interpreter", interpreter}, {"image", image}},
            {{"python SCRIPT", false, "without a path, python and torchrun are the image's"}}};
}

}  // namespace torch_env::checks
