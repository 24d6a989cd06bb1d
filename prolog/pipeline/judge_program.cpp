#include <algorithm>

#include "devices/ascend.hpp"
#include "install/build.hpp"
#include "install/container.hpp"
#include "install/wheelhouse.hpp"
#include "job/job.hpp"
#include "job/setup.hpp"
#include "libraries/load_finding.hpp"
#include "libraries/module_advice.hpp"
#include "libraries/own_code.hpp"
#include "libraries/torch_findings.hpp"
#include "packages/program.hpp"
#include "pipeline/cpu_step.hpp"
#include "profile/purge_guard.hpp"
#include "program/confirm.hpp"

namespace torch_env {
namespace {

// A module that failed to load is the cause of whatever library is then missing, and matters only if one is.
void weigh_load_failure(Findings& setup, libraries::LibraryOutcome& libraries, const Policy& policy) {
    for (Finding& finding : setup.found) {
        if (finding.id != module_load_failed || policy.skips_check(finding.id)) {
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

// The user's shell does not have the modules that we loaded, and the profile would load them again.
void step_around_profile(Fix& fix, const Prepared& prepared) {
    Strings ours;
    std::optional<std::string> replaced;
    for (const std::string& module : prepared.loaded) {
        if (contains(prepared.modules, module)) {
            ours.push_back(shell_quote(module));
            replaced = contains(split(fix.action.command, ' '), ours.back()) ? module : replaced;
        }
    }
    if (replaced && fix.action.command.starts_with("module ")) {
        fix.action.command = fmt::format("module load {} && {}", join(ours, " "), fix.action.command);
        fix.remark += fmt::format("; then leave out --torch-env, since the profile loads {}", *replaced);
    }
}

Findings program_findings(Context& context, Prepared& prepared, const Policy& policy) {
    const auto own = libraries::platform_at_hand(prepared);
    const packages::ProgramFacts facts{prepared.program, prepared.own_interpreter(), prepared.environment,
                                       own ? own : prepared.platform};
    const bool is_wanted = !policy.skips_check("script") || !policy.skips_check("package");
    if (facts.interpreter != nullptr && prepared.interpreter && context.request.confirm && is_wanted) {
        const Deadline& deadline = context.request.deadline;
        prepared.interpreter->script = program::confirm_imports(
            prepared.program, *prepared.interpreter, prepared.environment,
            packages::suspect_packages(facts, context.lua), deadline.capped(deadline.left() * 3 / 4));
    }
    return packages::check_program(facts, context.lua);
}

// What the job will really get from its modules is not known, so nothing can be held against it.
void withdraw_findings(Findings& findings) {
    for (const Finding& finding : std::exchange(findings.found, {})) {
        if (finding.is_grave() || finding.basis == Basis::suspicion) {
            findings.not_checked.push_back(
                {finding.id, "a modulefile has commands, which run only in the job"});
        } else {
            findings.add(finding);
        }
    }
}

// Both stages notice a requirement that torch itself lacks.
void drop_repeats(Findings& program, const Findings& libraries) {
    if (std::ranges::count(libraries.found, libraries::torch_requirement.id, &Finding::id) > 0) {
        std::erase_if(program.found, [](const Finding& finding) {
            return finding.id == packages::package_dependency && finding.summary.starts_with("torch ");
        });
    }
}

}  // namespace

void judge_program(Context& context, Prepared& prepared) {
    if (!prepared.usable) {
        return;
    }
    install::set_up_build(context, prepared);
    install::pin_to_wheelhouse(context, prepared);
    prepared.findings.add(install::judge_container(context, prepared));

    const Policy policy = context.policy(prepared.program.interactive);
    const program::Interpreter* const own = prepared.own_interpreter();
    prepared.leaves_torch_alone =
        own != nullptr && own->torch && libraries::imports_no_torch(prepared.program, *own);

    libraries::LibraryRequest request;
    request.program = prepared.program;
    request.interpreter = prepared.interpreter ? &*prepared.interpreter : nullptr;
    request.incoming = context.incoming;
    request.loaded = prepared.environment;
    // What an image provides cannot be seen from the host, and make or cmake loads no torch.
    const bool is_build_tool = context.request.build && prepared.own_interpreter() == nullptr;
    const bool is_excused = policy.skips_check(libraries::library_missing.id) &&
                            policy.skips_check(libraries::library_symbol_version.id) &&
                            prepared.own_interpreter() == nullptr;
    request.profile =
        install::has_image(prepared) || is_build_tool || is_excused ? std::nullopt : prepared.platform;
    request.glibcxx = prepared.profile ? prepared.profile->glibcxx : std::nullopt;
    request.judge = policy.mode != Mode::off;
    request.confirm =
        context.request.confirm && !(policy.skips_check("library") && policy.skips_check("torch"));
    request.deadline = context.request.deadline.capped(context.request.deadline.left() * 3 / 4);
    request.modules = libraries::module_advisor(context, prepared);
    request.lua = &context.lua;
    libraries::LibraryOutcome libraries = libraries::settle_libraries(context.system, request);
    keep_through_purge(libraries.environment, prepared.environment);
    prepared.environment = libraries.environment;

    if (pipeline::is_meant_for_cpu(context.request, prepared)) {
        // A job that wants no accelerator is served by a torch for any.
        std::erase_if(libraries.findings.found, [](const Finding& finding) {
            return finding.id == libraries::torch_cpu_only || finding.id == libraries::torch_platform;
        });
    }
    devices::add_ascend_fixes(libraries.findings, prepared.interpreter, context.lua);
    weigh_load_failure(prepared.findings, libraries, policy);
    for (Finding& finding : libraries.findings.found) {
        for (Fix& fix : finding.fixes) {
            step_around_profile(fix, prepared);
        }
    }
    if (request.judge) {
        Findings program = program_findings(context, prepared, policy);
        drop_repeats(program, libraries.findings);
        prepared.findings.add(program);
    }
    prepared.findings.add(libraries.findings);
    install::point_to_wheelhouse(context, prepared, prepared.findings);
    if (prepared.withheld.may_change_variables()) {
        withdraw_findings(prepared.findings);
    }
}

}  // namespace torch_env
