#include "install/container.hpp"

#include <algorithm>

#include "container/entry.hpp"
#include "container/image.hpp"
#include "container/invocation.hpp"
#include "core/files.hpp"
#include "install/container_checks.hpp"
#include "pipeline/cpu_step.hpp"

namespace torch_env::install {
namespace {

Findings judge_image(Context& context, const std::string& path, Culprit owner) {
    ImageFacts facts{path, container::image_machine(path),
                     loader::machine_name(context.system.host().machine)};
    facts.emulated = facts.machine && *facts.machine != facts.node_machine &&
                     exists(context.source().path("/proc/sys/fs/binfmt_misc/qemu-" + *facts.machine));
    facts.owner = owner;
    return check_image(facts);
}

Findings judge_profile_image(Context& context, const Prepared& prepared, const container::Entry& entry) {
    if (prepared.program.kind == program::Kind::python) {
        return {{image_bypassed(prepared.program.interpreter, entry.image)}};
    }
    Findings findings = judge_image(context, entry.image, Culprit::site);
    if (entry.runtime.empty()) {
        Finding finding = no_runtime(entry.image);
        // A script may load one itself.
        finding.basis = prepared.program.container ? Basis::proof : Basis::suspicion;
        findings.add(finding);
    }
    const std::string home = prepared.environment.get("HOME");
    const std::string former = container::former_packages_folder(home, entry.image);
    const std::string own =
        container::packages_folder(home, entry.image, loader::machine_name(context.system.host().machine));
    if (is_directory(former + "/lib") && !exists(own)) {
        findings.add(packages_left_behind(former, own));
    }
    return findings;
}

Findings judge_invocation(Context& context, const Prepared& prepared,
                          const container::Invocation& invocation) {
    const program::Program& program = prepared.program;
    Findings findings;
    if (invocation.names_a_file()) {
        findings = judge_image(context, join_path(program.directory, invocation.image), Culprit::job);
    } else {
        findings.not_checked.push_back({container_image, invocation.image.empty()
                                                             ? "the command has an option that we do not know"
                                                             : "the image is not a file"});
    }
    // A site's wrapper may look for images in folders of its own.
    if (!findings.found.empty() && read_file(program.path, 2) == "#!") {
        findings.found.front().basis = Basis::suspicion;
    }
    const std::string vendor = container::vendor_of(prepared.platform.value_or(Platform{}).stack);
    if (!vendor.empty() && !pipeline::is_meant_for_cpu(context.request, prepared) &&
        !container::passes_gpus(vendor, invocation, program.path,
                                program.environment(prepared.environment))) {
        findings.add(no_gpu_switch(vendor, fmt::format("{} {}", file_name(program.name), invocation.verb),
                                   contains(invocation.options, "--no-" + vendor)));
    }
    return findings;
}

}  // namespace

Strings modules_for_image(Context& context) {
    const Strings names = split("apptainer Apptainer singularity Singularity singularityce", ' ');
    // What an outer step loaded is on PATH only for as long as the profile asks for it.
    for (const std::string& module : context.earlier.modules) {
        if (contains(names, module.substr(0, module.find('/')))) {
            return {module};
        }
    }
    if (container::find_runtime(context.incoming)) {
        return {};
    }
    for (const std::string& name : names) {
        const auto trial = context.chooser().load_as_user({name}, context.chooser().system().environment);
        if (trial && container::find_runtime(trial->first)) {
            return {name};
        }
    }
    return {};
}

void put_shims_on_path(const profile::Profile& profile, Environment& environment) {
    container::Entry entry{profile.image, container::find_runtime(environment).value_or(""),
                           container::vendor_of(profile.platform.stack)};
    for (const auto& variable : profile.variables) {
        entry.variables.push_back(variable.first);
    }
    entry.write(environment);
}

Findings judge_container(Context& context, const Prepared& prepared) {
    const program::Container own = prepared.program.container.value_or(program::Container{});
    if (own.runtime == "apptainer" || own.runtime == "singularity") {
        const auto invocation = container::read_invocation(own.arguments);
        return invocation ? judge_invocation(context, prepared, *invocation) : Findings{};
    }
    const auto entry = has_image(prepared) ? container::Entry::read(prepared.environment) : std::nullopt;
    return entry ? judge_profile_image(context, prepared, *entry) : Findings{};
}

}  // namespace torch_env::install
