#include "install/container.hpp"

#include <algorithm>

#include "batch/reading.hpp"
#include "container/entry.hpp"
#include "container/image.hpp"
#include "container/invocation.hpp"
#include "core/check.hpp"
#include "core/files.hpp"
#include "job/cpu_step.hpp"
#include "job/module_search.hpp"
#include "program/pasting.hpp"

namespace torch_env::install {
namespace {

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

Findings judge_image(const Job& job, const std::string& path, Culprit owner) {
    const Result<std::string> machine = container::image_machine(path);
    const std::string node = job.machine_name();
    if (machine == node) {
        return {};
    }
    if (machine && machine->empty()) {
        return {{}, {{container_architecture, path + " does not state its architecture"}}};
    }
    Finding finding{.id = container_image, .basis = Basis::proof, .cause = {.file = path}};
    if (machine) {
        // The same profile may be right in another partition, so it is not the site's fault.
        const bool is_emulated =
            exists(job.machine->source.path("/proc/sys/fs/binfmt_misc/qemu-" + *machine));
        const std::string name = node == "aarch64" ? "arm64" : node == "x86_64" ? "amd64" : node;
        finding.id = container_architecture;
        finding.basis = is_emulated ? Basis::suspicion : Basis::proof;
        finding.summary =
            fmt::format("the image {} is built for {}, and this node is {}", path, *machine, node);
        finding.fixes = {{fmt::format("apptainer pull --arch {} IMAGE.sif docker://...", name)}};
    } else {
        finding.culprit = owner;
        finding.summary = fmt::format("the image {} {}", path, machine.error().message);
        finding.fixes = {{"ls -lL " + program::path_word(path), false,
                          "correct the path, or pull the image to a folder that the nodes see"}};
    }
    if (owner == Culprit::site) {
        finding.fixes = {
            {"torch-env list", false, "shows the other profiles; please tell the administrators"}};
    }
    return {{finding}};
}

Findings judge_profile_image(const Job& job, const container::Entry& entry) {
    if (job.program.kind == program::Kind::python) {
        return {{{container_bypassed,
                  Basis::suspicion,
                  "the command runs a Python of the host's, outside the profile's image",
                  {{"interpreter", job.program.interpreter}, {"image", entry.image}},
                  {{"python SCRIPT", false, "without a path, python and torchrun are the image's"}}}}};
    }
    Findings findings = judge_image(job, entry.image, Culprit::site);
    if (entry.runtime.empty()) {
        // A script may load one itself.
        findings.add(no_runtime(entry.image, job.program.container ? Basis::proof : Basis::suspicion));
    }
    const std::string home = job.environment.get("HOME");
    const std::string former = container::former_packages_folder(home, entry.image);
    const std::string own = container::packages_folder(home, entry.image, job.machine_name());
    if (is_directory(former + "/lib") && !exists(own)) {
        findings.add(
            {container_former_packages,
             Basis::suspicion,
             "the image does not see the packages that pip installed for images of its file name",
             {{"packages", former}},
             {{fmt::format("mkdir -p {0} && cp -an {1} {0}", shell_quote(own), shell_quote(former + "/.")),
               false, "if they were for this image; else the mkdir alone"}}});
    }
    return findings;
}

// Such as `ls` or `tar`, which has no use for a GPU.
bool is_errand(const container::Invocation& invocation) {
    return invocation.verb == "exec" && !invocation.command.empty() &&
           batch::is_everyday(invocation.command[0]) && !invocation.command[0].ends_with("-smi");
}

Findings judge_invocation(const Job& job, const container::Invocation& invocation) {
    const program::Program& program = job.program;
    Findings findings;
    if (invocation.names_a_file()) {
        findings = judge_image(job, join_path(program.directory, invocation.image), Culprit::job);
    } else {
        findings.not_checked.push_back({container_image, invocation.image.empty()
                                                             ? "the command has an option that we do not know"
                                                             : "the image is not a file"});
    }
    // A site's wrapper may look for images in folders of its own.
    if (!findings.found.empty() && read_file(program.path, 2) == "#!") {
        findings.found.front().basis = Basis::suspicion;
    }
    const std::string vendor = container::vendor_of(job.stack());
    if (!vendor.empty() && !is_meant_for_cpu(job) && !is_errand(invocation) &&
        !container::passes_gpus(vendor, invocation, program.path, program.environment(job.environment))) {
        // The rest of the command may hold secrets, and is not shown.
        const std::string where =
            contains(invocation.options, "--no-" + vendor)
                ? "in place of --no-" + vendor
                : fmt::format("add it after `{} {}`", file_name(program.name), invocation.verb);
        findings.add(
            {container_no_gpu,
             Basis::suspicion,
             fmt::format("the container is started without --{}, so PyTorch in it will find no GPU", vendor),
             {},
             {{"--" + vendor, false, where}}});
    }
    return findings;
}

Findings check_container(const Job& job) {
    const program::Container own = job.program.container.value_or(program::Container{});
    if (own.runtime == "apptainer" || own.runtime == "singularity") {
        const auto invocation = container::read_invocation(own.arguments);
        return invocation ? judge_invocation(job, *invocation) : Findings{};
    }
    const auto entry = job.has_image() ? container::Entry::read(job.environment) : std::nullopt;
    return entry ? judge_profile_image(job, *entry) : Findings{};
}

const Inspection<Job> of_container(container_image, check_container);

}  // namespace

Finding no_runtime(const std::string& image, Basis basis) {
    return {
        container_no_runtime,
        basis,
        "the profile has an image, and neither apptainer nor singularity is on PATH or among the modules",
        {{"image", image}},
        {{"module spider apptainer singularity", false, "load it first, and please tell the administrators"}},
        Culprit::site};
}

Strings modules_for_image(const Job& job) {
    const Strings names = {"apptainer", "singularity", "singularityce"};
    // What an outer step loaded is on PATH only for as long as the profile asks for it.
    for (const std::string& module : job.earlier.modules) {
        if (contains(names, to_lower(module.substr(0, module.find('/'))))) {
            return {module};
        }
    }
    if (container::find_runtime(job.incoming)) {
        return {};
    }
    const auto lacks = [&names](const Environment& tried) {
        return container::find_runtime(tried) ? std::vector<profile::Need>{}
                                              : std::vector{profile::Need{.id = "apptainer", .names = names}};
    };
    return search_modules(job, lacks).value_or(profile::FoundModules{}).modules;
}

void put_shims_on_path(const profile::Profile& profile, Environment& environment) {
    container::Entry entry{profile.image, container::find_runtime(environment).value_or(""),
                           container::vendor_of(profile.platform.stack)};
    for (const auto& variable : profile.variables) {
        entry.variables.push_back(variable.first);
    }
    entry.write(environment);
}

}  // namespace torch_env::install
