#include "libraries/module_advice.hpp"

#include "libraries/fixes.hpp"
#include "libraries/own_libraries.hpp"
#include "torch/forecast.hpp"

namespace torch_env::libraries {
namespace {

// Without a profile the job's environment has not been given the site's module folders.
const Environment& with_module_path(Context& context, const Prepared& prepared) {
    return prepared.profile ? prepared.environment : context.chooser().system().environment;
}

}  // namespace

std::optional<Platform> platform_at_hand(const Prepared& prepared) {
    if (!prepared.interpreter || !prepared.interpreter->torch) {
        return std::nullopt;
    }
    const auto build = torch::read_build(prepared.interpreter->torch->folder);
    return build ? std::optional(build->platform) : std::nullopt;
}

ModuleAdvisor module_advisor(Context& context, const Prepared& prepared) {
    ModuleAdvisor advice;
    advice.owner = [&](const std::string& path) {
        return profile::module_providing(context.chooser().system(), prepared.environment, path,
                                         context.request.deadline);
    };
    advice.candidates = [&](const std::string& kind) {
        profile::Profile profile = prepared.profile.value_or(profile::Profile{});
        const auto own = platform_at_hand(prepared);
        profile.platform = own && own->stack != Stack::cpu ? *own : profile.platform;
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

Strings curing_modules(Context& context, const Prepared& prepared, const program::Program& python,
                       const torch::Installation& torch) {
    const program::Interpreter* const own = prepared.own_interpreter();

    if (prepared.withheld.may_change_variables() || (own != nullptr && own->script.manages_packages)) {
        return {};
    }
    const Environment inner = python.environment(prepared.environment);
    const auto packages = own != nullptr ? torch::compiled_packages(context.system, *own, torch.build, inner)
                                         : std::vector<torch::CompiledPackage>{};
    if (torch::forecast(context.system, torch, packages, inner).faults.empty()) {
        return {};
    }

    const LibraryRequest request{.program = python,
                                 .incoming = context.incoming,
                                 .loaded = prepared.environment,
                                 .deadline = context.request.deadline,
                                 .modules = module_advisor(context, prepared)};

    const auto faults_under = [&](const Environment& environment) {
        LibraryRequest tried = request;
        tried.loaded = environment;
        const Protection protection =
            protect_own_libraries(context.system, python, torch, note_module_folders(tried));
        return torch::forecast(context.system, torch, packages, python.environment(protection.environment))
            .faults;
    };
    const std::vector<torch::Fault> faults = faults_under(prepared.environment);
    for (const torch::Fault& fault : faults) {
        const auto attempt = [&](const Environment& environment) -> std::optional<loader::LoadFailure> {
            for (const torch::Fault& left : faults_under(environment)) {
                if (left.stage == torch::Fault::Stage::import ||
                    (left.stage == fault.stage && left.package == fault.package)) {
                    return left.failure;
                }
            }
            return std::nullopt;
        };
        if (Strings modules =
                find_modules(context.system, request, {prepared.environment, attempt}, fault.failure);
            !modules.empty()) {
            return modules;
        }
    }
    return !faults.empty() && context.chooser().settle_doubts()
               ? curing_modules(context, prepared, python, torch)
               : Strings{};
}

}  // namespace torch_env::libraries
