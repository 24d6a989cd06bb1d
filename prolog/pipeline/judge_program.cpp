#include "checks/program.hpp"
#include "pipeline/libraries.hpp"
#include "pipeline/prepare.hpp"
#include "profile/purge_guard.hpp"
#include "torch/build.hpp"

namespace torch_env::pipeline {
namespace {

// Without a profile the job's environment has not been given the site's module folders.
const Environment& with_module_path(Context& context, const Prepared& prepared) {
    return prepared.profile ? prepared.environment : context.chooser().system().environment;
}

ModuleAdvisor advisor(Context& context, const Prepared& prepared) {
    ModuleAdvisor advice;
    advice.owner = [&](const std::string& path) {
        return profile::module_providing(context.chooser().system(), prepared.environment, path,
                                         context.request.deadline);
    };
    advice.candidates = [&](const std::string& kind) {
        profile::Profile profile = prepared.profile.value_or(profile::Profile{});
        const auto build = prepared.interpreter && prepared.interpreter->torch
                               ? torch::read_build(prepared.interpreter->torch->folder)
                               : failure(Cause::missing, "no torch");
        profile.platform = build && build->platform.stack != Stack::cpu ? build->platform : profile.platform;
        return context.chooser().suggestions(kind, profile, prepared.wants,
                                             with_module_path(context, prepared));
    };
    advice.try_loading = [&](const Strings& modules) -> std::optional<ModuleTrial> {
        auto trial = context.chooser().load_as_user(modules, with_module_path(context, prepared));
        return trial ? std::optional(ModuleTrial{std::move(trial->first), std::move(trial->second)})
                     : std::nullopt;
    };
    advice.has_profile = [&](const std::string& name) { return contains(context.offered_profiles(), name); };
    return advice;
}

// A module that failed to load is the cause of whatever library is then missing, and matters only if one is.
void weigh_load_failure(Findings& setup, LibraryOutcome& libraries, const Policy& policy) {
    for (Finding& finding : setup.found) {
        if (finding.id != "module.load-failed" || policy.skips_check(finding.id)) {
            continue;
        }
        if (libraries.torch_loads == true) {
            finding.basis = Basis::suspicion;
        } else {
            std::erase_if(libraries.findings.found,
                          [](const Finding& other) { return group_of(other.id) == "library"; });
        }
    }
}

void keep_through_purge(Environment& environment, const Environment& before) {
    Strings first = environment.list("LD_LIBRARY_PATH");
    std::erase_if(first, [earlier = before.list("LD_LIBRARY_PATH")](const std::string& folder) {
        return contains(earlier, folder);
    });
    profile::purge_guard::keep_first(environment, first);
}

}  // namespace

void judge_program(Context& context, Prepared& prepared) {
    if (!prepared.usable) {
        return;
    }
    const Policy policy = context.policy(prepared.program.interactive);
    LibraryRequest request;
    request.program = prepared.program;
    request.interpreter = prepared.interpreter ? &*prepared.interpreter : nullptr;
    request.incoming = context.incoming;
    request.loaded = prepared.environment;
    request.profile = prepared.platform;
    request.glibcxx = prepared.profile ? prepared.profile->glibcxx : std::nullopt;
    request.judge = policy.mode != Mode::off;
    request.confirm = context.request.confirm && !policy.skips_check("library");
    request.deadline = context.request.deadline.capped(context.request.deadline.left() * 3 / 4);
    request.modules = advisor(context, prepared);
    LibraryOutcome libraries = settle_libraries(context.system, request);
    keep_through_purge(libraries.environment, prepared.environment);
    prepared.environment = libraries.environment;

    weigh_load_failure(prepared.findings, libraries, policy);
    if (request.judge) {
        const bool expects_accelerator = prepared.platform && prepared.platform->stack != Stack::cpu;
        prepared.findings.add(checks::check_program(
            {prepared.program, prepared.own_interpreter(), prepared.environment, expects_accelerator},
            context.lua));
    }
    prepared.findings.add(libraries.findings);
}

}  // namespace torch_env::pipeline
