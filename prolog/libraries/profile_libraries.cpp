#include "libraries/profile_libraries.hpp"

#include "libraries/load_finding.hpp"

namespace torch_env::libraries {
namespace {

Finding missing_cudart(const Platform& profile, const torch::Runtime& runtime) {
    const int major = profile.version().part(0);
    Finding finding{
        .id = library_missing,
        .basis = Basis::policy,
        .summary = fmt::format("profile {} does not provide libcudart.so.{}", profile.profile_name(),
                               major == 11 ? "11.0" : std::to_string(major)),
        .evidence = {{"searched",
                      "LD_LIBRARY_PATH, ld.so.cache and the system's folders, after loading the modules"}},
    };
    if (!runtime.cuda.empty()) {
        finding.evidence.push_back({"found_instead", runtime.cuda.front().path});
    }
    return finding;
}

Finding old_libstdcxx(const Platform& profile, const std::optional<torch::CxxRuntime>& found,
                      const Version& wanted) {
    const std::string need =
        fmt::format("profile {} must provide GLIBCXX_{}", profile.profile_name(), wanted.str());
    if (!found) {
        return {library_missing, Basis::policy, need + ", and no libstdc++.so.6 is found"};
    }
    const std::string has =
        found->glibcxx.parts.empty() ? "defines no GLIBCXX version" : "stops at " + found->glibcxx.str();
    return {library_symbol_version, Basis::policy,
            fmt::format("{}, and the libstdc++ that would load {}", need, has)};
}

}  // namespace

Findings check_profile_libraries(const Platform& profile, const torch::Runtime& runtime,
                                 const std::optional<Version>& glibcxx, const DescribeLibrary& describe) {
    Findings findings;
    if (profile.stack != Stack::cuda) {
        return findings;
    }
    if (profile.release.empty() ? runtime.cuda.empty()
                                : runtime.cuda_of(profile.version().part(0)) == nullptr) {
        findings.add(missing_cudart(profile, runtime));
    }
    if (const auto& found = runtime.libstdcxx; glibcxx && (!found || found->glibcxx < *glibcxx)) {
        Finding finding = old_libstdcxx(profile, found, *glibcxx);
        if (found) {
            finding.evidence.push_back(
                {"would_load", describe({.path = found->path, .place = {.rule = found->rule}})});
        }
        findings.add(finding);
    }
    return findings;
}

}  // namespace torch_env::libraries
