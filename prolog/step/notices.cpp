#include "step/notices.hpp"

#include <nlohmann/json.hpp>

#include "core/wire.hpp"

namespace torch_env {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Version, parts)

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

Json job_notice(const Job& job) {
    Json notice = {{"changes", wire::from_patch(job.request.environment.changes_to(job.environment))},
                   {"findings", findings_notice(job.findings)},
                   {"usable", job.usable},
                   {"names_environment", !job.request.named_environment.empty()},
                   {"leaves_torch_alone", job.leaves_torch_alone},
                   {"needs_nothing", job.needs_nothing},
                   {"cpu_script", job.is_cpu_script},
                   {"loaded", job.loaded}};
    if (job.profile) {
        notice["profile"] = job.profile->name;
    }
    if (job.platform) {
        notice["stack"] = stack_name(job.platform->stack);
        notice["release"] = job.platform->release;
    }
    if (const program::Interpreter* interpreter = job.own_interpreter();
        interpreter != nullptr && interpreter->torch) {
        notice["interpreter"] = *interpreter;
        notice["torch"] = *interpreter->torch;
    }
    return notice;
}

Job job_from(Session& session, const Request& request, const Json& notice) {
    // Unless it names an environment, the option's value need not be looked up in site.lua again.
    Request plain = request;
    const bool is_plain = request.profile && notice.at("names_environment") == false;
    plain.profile = is_plain ? "auto" : request.profile;
    Job job(session, session.here, std::move(plain));
    job.request.profile = is_plain ? request.profile : job.request.profile;
    job.findings = findings_from(notice.at("findings"));
    job.usable = notice.at("usable");
    job.environment = request.environment;
    job.environment.apply(wire::to_patch(notice.at("changes")));
    job.loaded = notice.at("loaded");
    job.leaves_torch_alone = notice.at("leaves_torch_alone");
    job.needs_nothing = notice.at("needs_nothing");
    job.is_cpu_script = notice.at("cpu_script");
    job.program = program::identify(request.command, job.environment, request.directory);
    if (notice.contains("profile")) {
        job.profile = profile::Profile{notice["profile"]};
    }
    if (notice.contains("stack")) {
        job.platform = Platform{parse_stack(notice["stack"].get<std::string>()).value_or(Stack::cpu),
                                notice.at("release")};
    }
    if (notice.contains("interpreter")) {
        job.interpreter.emplace(notice["interpreter"].get<program::Interpreter>()).torch =
            notice["torch"].get<program::Package>();
    }
    return job;
}

}  // namespace step
}  // namespace torch_env
