#include "libraries/profile_libraries.hpp"

#include "libraries/load_finding.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/torch_model.hpp"
#include "loader/search.hpp"
#include "torch/runtime.hpp"

namespace torch_env::libraries {
namespace {

std::optional<Finding> check_cudart(const Job& job, const torch::Runtime& runtime) {
    const Platform profile = job.platform.value_or(Platform{});
    const int major = profile.version().part(0);
    if (profile.release.empty() ? !runtime.cuda.empty() : runtime.cuda_of(major) != nullptr) {
        return std::nullopt;
    }
    Finding finding{
        library_missing,
        Basis::policy,
        fmt::format("profile {} does not provide libcudart.so.{}", profile.profile_name(),
                    major == 11 ? "11.0" : std::to_string(major)),
        {{"searched", "LD_LIBRARY_PATH, ld.so.cache and the system's folders, after loading the modules"}}};
    if (!runtime.cuda.empty()) {
        finding.evidence.push_back({"found_instead", runtime.cuda.front().path});
    }
    return finding;
}

std::optional<Finding> check_libstdcxx(const Job& job, const torch::Runtime& runtime) {
    const std::optional<Version> wanted = job.profile ? job.profile->glibcxx : std::nullopt;
    const std::optional<torch::CxxRuntime>& found = runtime.libstdcxx;
    if (!wanted || (found && found->glibcxx >= *wanted)) {
        return std::nullopt;
    }
    const std::string need = fmt::format("profile {} must provide GLIBCXX_{}",
                                         job.platform.value_or(Platform{}).profile_name(), wanted->str());
    if (!found) {
        return Finding{library_missing, Basis::policy, need + ", and no libstdc++.so.6 is found"};
    }
    return Finding{.id = library_symbol_version,
                   .basis = Basis::policy,
                   .summary = fmt::format("{}, and the libstdc++ that would load {}", need,
                                          found->glibcxx.parts.empty() ? "defines no GLIBCXX version"
                                                                       : "stops at " + found->glibcxx.str()),
                   .cause = {.kind = Cause::Kind::old_library, .file = found->path}};
}

struct Promise {
    const char* library;
    std::optional<Finding> (*check)(const Job&, const torch::Runtime&);
};
constexpr std::array<Promise, 2> promises{
    {{"libcudart.so", check_cudart}, {"libstdc++.so.6", check_libstdcxx}}};

}  // namespace

bool profile_falls_short(const Job& job) {
    const Policy policy = job.policy();
    // What an image provides cannot be seen from the host, and make or cmake loads no torch.
    if (job.stack() != Stack::cuda || job.program.kind != program::Kind::unknown || job.has_image() ||
        job.request.build || job.is_bystander() || job.reaches_sound_torch ||
        (policy.skips_check(library_missing.id) && policy.skips_check(library_symbol_version.id))) {
        return false;
    }
    const torch::Runtime runtime =
        torch::inspect_runtime(job.system(), note_module_folders(job, job.unadjusted()));
    if (std::ranges::none_of(
            promises, [&](const Promise& promise) { return promise.check(job, runtime).has_value(); })) {
        return false;
    }
    // The torch at hand is only a hint of what the program will run, but it is enough to excuse the profile.
    const auto torch = torch_at_hand(job);
    return !torch || torch->build.platform.stack != Stack::cuda ||
           !torch::find_core_module(job.system(), *torch) ||
           !torch::forecast(job.system(), *torch, {}, job.environment).faults.empty();
}

Findings check_profile_libraries(const Job& job) {
    if (!profile_falls_short(job)) {
        return {};
    }
    const Environment failing = note_module_folders(job, job.unadjusted());
    const torch::Runtime runtime = torch::inspect_runtime(job.system(), failing);
    Findings findings;
    for (const Promise& promise : promises) {
        std::optional<Finding> finding = promise.check(job, runtime);
        if (!finding) {
            continue;
        }
        if (const auto& found = runtime.libstdcxx; found && finding->cause.file == found->path) {
            finding->evidence.push_back(
                {"would_load", describe_library(job, {.path = found->path, .place = {.rule = found->rule}})});
        }
        const loader::LoadFailure failure{
            .name = promise.library, .library = loader::find_library(job.system(), failing, promise.library)};
        const auto attempt = [&](const Environment& tried) {
            return promise.check(job, torch::inspect_runtime(job.system(), tried)) ? std::optional(failure)
                                                                                   : std::nullopt;
        };
        finding->fixes = {
            FixSearch{job, failing, attempt, "the search finds the right library"}.find(failure).value_or(
                Fix{"torch-env list", false, "shows the profiles that this site provides"})};
        if (job.needs_nothing) {
            finding->cast_doubt("this program needs none of it");
        }
        findings.add(*std::move(finding));
    }
    return findings;
}

}  // namespace torch_env::libraries
