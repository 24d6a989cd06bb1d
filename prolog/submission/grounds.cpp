#include "submission/grounds.hpp"

#include "core/files.hpp"

namespace torch_env::submission {
namespace {

// What torch's own files and the node's facts decide between them, with no need of the real interpreter.
bool is_settled_by_facts(const Finding& finding, const Job& command) {
    const Needs needs = check_of(finding).needs;
    const bool is_torch_foreign = finding.cause.kind == Cause::Kind::other_machine && command.interpreter &&
                                  command.interpreter->torch &&
                                  is_inside(finding.cause.file, command.interpreter->torch->folder);
    return is_torch_foreign || needs == Needs::torch_build || needs == Needs::site_rule ||
           needs == Needs::request || needs == Needs::driver;
}

}  // namespace

bool needs_libraries(const Finding& finding, const Job& command) {
    const Needs needs = check_of(finding).needs;
    return !is_settled_by_facts(finding, command) && needs != Needs::command && needs != Needs::imports;
}

bool needs_imports(const Finding& finding) {
    return check_of(finding).needs == Needs::imports;
}

std::optional<std::string> absent_module(const Finding& finding) {
    const Packages packages = check_of(finding).packages;
    if (packages == Packages::torch || packages == Packages::none) {
        return packages == Packages::torch ? "torch" : "";
    }
    const bool is_missing = finding.cause.kind == Cause::Kind::no_module && needs_imports(finding);
    return is_missing || packages == Packages::named ? std::optional(finding.cause.needs) : std::nullopt;
}

std::string doubt_about(const Finding& finding, const Job& command, const SharedFiles& shared,
                        const Strings& searched) {
    std::string doubt = is_settled_by_facts(finding, command)
                            ? shared.doubt_about_torch(command)
                            : shared.doubt_about_imports(command, absent_module(finding));
    if (doubt.empty() && check_of(finding).packages == Packages::none && !finding.cause.file.empty()) {
        return shared.doubt_about_places({finding.cause.file});
    }
    if (doubt.empty() && check_of(finding).needs == Needs::driver) {
        // A folder of the node's own may hold a newer libcuda.
        return shared.doubt_about_libraries(command, command.unadjusted().list("LD_LIBRARY_PATH"));
    }
    return doubt.empty() && needs_libraries(finding, command)
               ? shared.doubt_about_libraries(command, searched)
               : doubt;
}

}  // namespace torch_env::submission
