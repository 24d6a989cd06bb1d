#include "libraries/libraries.hpp"

#include "core/files.hpp"
#include "libraries/fixes.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/profile_libraries.hpp"
#include "libraries/torch_verdict.hpp"
#include "torch/forecast.hpp"

namespace torch_env::libraries {
namespace {

// The profile's promises, judged without a torch.
Findings check_profile(loader::System& system, const LibraryRequest& request, const Platform& profile,
                       const Environment& environment) {
    const auto check = [&](const Environment& tried, const DescribeLibrary& describe) {
        return check_profile_libraries(profile, torch::inspect_runtime(system, tried), request.glibcxx,
                                       describe);
    };
    Findings findings = check(environment, library_describer(system, request));
    for (Finding& finding : findings.found) {
        const std::string name = contains(finding.summary, "libcudart") ? "libcudart.so" : "libstdc++.so.6";
        const loader::LoadFailure failure{.name = name,
                                          .library = loader::find_library(system, environment, name)};
        const auto attempt = [&](const Environment& tried) -> std::optional<loader::LoadFailure> {
            for (const Finding& left :
                 check(tried, [](const loader::Library& library) { return library.path; }).found) {
                if (contains(left.summary, name.substr(0, name.find('.')))) {
                    return failure;
                }
            }
            return std::nullopt;
        };
        if (auto fix = find_environment_fix(
                system, request, {environment, attempt, "the search finds the right library"}, failure)) {
            finding.fixes.push_back(*fix);
        } else {
            finding.fixes.push_back({"torch-env list", false, "shows the profiles that this site provides"});
        }
    }
    return findings;
}

// The torch at hand is only a hint of what an unknown program will run, but it is enough to excuse the
// profile.
bool brings_everything(loader::System& system, const torch::Installation& torch,
                       const Environment& environment) {
    return torch.build.platform.stack == Stack::cuda && torch::find_core_module(system, torch) &&
           torch::forecast(system, torch, {}, environment).faults.empty();
}

std::optional<torch::Installation> torch_of(const LibraryRequest& request) {
    const program::Interpreter* const interpreter = request.interpreter;
    if (interpreter == nullptr || interpreter->failure || !interpreter->torch) {
        return std::nullopt;
    }
    const std::string& folder = interpreter->torch->folder;
    if (auto torch = torch::installation_of(request.program, *interpreter)) {
        return std::move(*torch);
    }
    // In the script's own folder it is the user's code, which is never imported.
    if (parent_path(folder) == interpreter->script_folder || !exists(join_path(folder, "__init__.py"))) {
        return std::nullopt;
    }
    return torch::Installation{{interpreter->executable, interpreter->path, interpreter->extension_suffixes,
                                request.program.directory},
                               {.folder = folder}};
}

}  // namespace

LibraryOutcome settle_libraries(loader::System& system, const LibraryRequest& request) {
    const Environment loaded = note_module_folders(request);
    const auto torch = torch_of(request);
    if (torch && request.judge && request.program.kind == program::Kind::python &&
        !request.interpreter->script.manages_packages) {
        return judge_torch(system, request, *request.interpreter, *torch, loaded);
    }

    LibraryOutcome outcome{torch ? protect_own_libraries(system, request.program, *torch, loaded).environment
                                 : loaded};
    if (request.judge && request.profile && request.program.kind == program::Kind::unknown) {
        const auto breaks_policy =
            !check_profile_libraries(*request.profile, torch::inspect_runtime(system, loaded),
                                     request.glibcxx,
                                     [](const loader::Library& library) { return library.path; })
                 .found.empty();
        if (breaks_policy && !(torch && brings_everything(system, *torch, outcome.environment))) {
            outcome.findings = check_profile(system, request, *request.profile, loaded);
        }
    }
    return outcome;
}

}  // namespace torch_env::libraries
