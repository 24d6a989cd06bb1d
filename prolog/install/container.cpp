#include "install/container.hpp"

#include <algorithm>

#include "container/entry.hpp"
#include "container/image.hpp"
#include "container/invocation.hpp"
#include "core/files.hpp"
#include "install/container_checks.hpp"
#include "job/cpu_step.hpp"
#include "job/module_search.hpp"

namespace torch_env::install {
namespace {

Findings judge_image(const Job& job, const std::string& path, Culprit owner) {
    ImageFacts facts{path, container::image_machine(path), loader::machine_name(job.system().host().machine)};
    facts.emulated = facts.machine && *facts.machine != facts.node_machine &&
                     exists(job.machine->source.path("/proc/sys/fs/binfmt_misc/qemu-" + *facts.machine));
    facts.owner = owner;
    return check_image(facts);
}

Findings judge_profile_image(const Job& job, const container::Entry& entry) {
    if (job.program.kind == program::Kind::python) {
        return {{image_bypassed(job.program.interpreter, entry.image)}};
    }
    Findings findings = judge_image(job, entry.image, Culprit::site);
    if (entry.runtime.empty()) {
        // A script may load one itself.
        findings.add(no_runtime(entry.image, job.program.container ? Basis::proof : Basis::suspicion));
    }
    const std::string home = job.environment.get("HOME");
    const std::string former = container::former_packages_folder(home, entry.image);
    const std::string own =
        container::packages_folder(home, entry.image, loader::machine_name(job.system().host().machine));
    if (is_directory(former + "/lib") && !exists(own)) {
        findings.add(packages_left_behind(former, own));
    }
    return findings;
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
    const std::string vendor = container::vendor_of(job.platform.value_or(Platform{}).stack);
    if (!vendor.empty() && !is_meant_for_cpu(job) &&
        !container::passes_gpus(vendor, invocation, program.path, program.environment(job.environment))) {
        findings.add(no_gpu_switch(vendor, fmt::format("{} {}", file_name(program.name), invocation.verb),
                                   contains(invocation.options, "--no-" + vendor)));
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
