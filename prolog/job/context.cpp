#include "job/context.hpp"

#include <nlohmann/json.hpp>

#include "job/provided.hpp"
#include "job/setup.hpp"

namespace torch_env {
namespace {

Environment without_edits(Environment environment, const profile::Record& record) {
    record.undo_edits(environment);
    record.restore_folders(environment);
    return environment;
}

}  // namespace

Context::Context(Request asked)
    : request(std::move(asked)),
      site(profile::load_site(lua, profile::site_file(request.config), request.environment)),
      earlier(request.profile ? profile::Record::read(request.environment) : profile::Record{}),
      incoming(without_edits(request.environment, earlier)) {}

profile::Chooser& Context::chooser() {
    if (!chooser_) {
        // A module command that hangs must leave time to say so.
        const Deadline deadline = request.deadline.capped(request.deadline.left() * 2 / 3);
        const profile::ModuleSettings settings = profile::module_settings(lua, request.task.partition);
        chooser_.emplace(
            lua, profile::find_module_system(settings, incoming, request.submitter, deadline),
            [this](const Environment& environment) { return provided_runtimes(system, environment); },
            deadline, request.task.partition, source().sysroot, request.runs);
    }
    return *chooser_;
}

tl::expected<profile::Profile, Finding> Context::find_profile(const std::string& name) {
    if (!site) {
        return tl::unexpected(site_mistake(site.error().message));
    }
    const auto found = profile::find_profile(lua, std::string(trim(name)), request.task.partition);
    if (found && found->known) {
        return *found;
    }
    const Strings offered = offered_profiles();
    if (found && contains(offered, found->name)) {
        return *found;
    }
    return tl::unexpected(unknown_profile(name, offered, chooser().standard_names()));
}

Strings Context::offered_profiles() {
    Strings offered;
    for (const profile::Offer& offer : chooser().offers()) {
        offered.push_back(offer.profile);
    }
    return offered;
}

node::Source Context::source() const {
    if (!request.source.is_this_machine() || !site) {
        return request.source;
    }
    return {replace_all(site->topology, "%n", request.task.node),
            replace_all(site->sysroot, "%n", request.task.node)};
}

Policy Context::policy(bool interactive) const {
    return {request.mode.value_or(site ? site->mode.value_or(request.default_mode) : request.default_mode),
            request.skips, interactive || request.task.step == slurm::Step::interactive, request.with_advice,
            site ? site->severities : Severities{}};
}

}  // namespace torch_env
