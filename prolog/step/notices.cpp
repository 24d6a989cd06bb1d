#include "step/notices.hpp"

#include <nlohmann/json.hpp>

#include "core/wire.hpp"

namespace torch_env {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evidence, key, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cause, kind, package, needs, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Action, command, kind, names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fix, action, verified, remark)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, id, basis, summary, evidence, fixes, culprit, cause, doubt,
                                   real_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NotChecked, what, reason, expected)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, found, not_checked)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Version, parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Platform, stack, release)

namespace program {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Distribution, name, version, site, metadata)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Package, name, folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Import, name, location, certainty)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Script, imports, manages_packages, not_read)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interpreter, executable, version, prefix, base_prefix, kind,
                                   externally_managed, path, user_site, extension_suffixes, backends,
                                   distributions, script)

}  // namespace program

namespace step {

Json findings_notice(const Findings& findings) {
    return findings;
}

Findings findings_from(const Json& notice) {
    return notice;
}

Json prepared_notice(const Context& context, const Prepared& prepared) {
    Json notice = {
        {"changes", wire::from_patch(context.request.environment.changes_to(prepared.environment))},
        {"findings", prepared.findings},
        {"usable", prepared.usable},
        {"leaves_torch_alone", prepared.leaves_torch_alone},
        {"cpu_script", prepared.is_cpu_script},
        {"loaded", prepared.loaded}};
    if (prepared.profile) {
        notice["profile"] = prepared.profile->name;
    }
    if (prepared.platform) {
        notice["platform"] = *prepared.platform;
    }
    if (const program::Interpreter* interpreter = prepared.own_interpreter();
        interpreter != nullptr && interpreter->torch) {
        notice["interpreter"] = *interpreter;
        notice["torch"] = *interpreter->torch;
    }
    return notice;
}

Prepared prepared_from(const Context& context, const Json& notice) {
    Prepared prepared{context.request.environment, notice.at("findings"), notice.at("usable")};
    prepared.environment.apply(wire::to_patch(notice.at("changes")));
    prepared.loaded = notice.at("loaded");
    prepared.leaves_torch_alone = notice.at("leaves_torch_alone");
    prepared.is_cpu_script = notice.at("cpu_script");
    prepared.program =
        program::identify(context.request.command, prepared.environment, context.request.directory);
    if (notice.contains("profile")) {
        prepared.profile = profile::Profile{notice["profile"]};
    }
    if (notice.contains("platform")) {
        prepared.platform = notice["platform"].get<Platform>();
    }
    if (notice.contains("interpreter")) {
        prepared.interpreter.emplace(notice["interpreter"].get<program::Interpreter>()).torch =
            notice["torch"].get<program::Package>();
    }
    return prepared;
}

}  // namespace step
}  // namespace torch_env
