#include "job/job.hpp"

#include <nlohmann/json.hpp>

#include "job/command_text.hpp"
#include "job/named_environment.hpp"
#include "job/provided.hpp"
#include "job/setup.hpp"
#include "job/unknown_name.hpp"
#include "torch/installation.hpp"

namespace torch_env {

Job::Job(Session& its_session, Machine& its_machine, Request asked)
    : session(&its_session),
      machine(&its_machine),
      request(std::move(asked)),
      earlier(request.profile ? profile::Record::read(request.environment) : profile::Record{}),
      incoming(request.environment),
      chooser_(std::make_shared<std::optional<profile::Chooser>>()) {
    earlier.undo_edits(incoming);
    earlier.loan.take_back(incoming);
    earlier.restore_folders(incoming);
    take_named_environment(*this);
    environment = incoming;
}

Job::Job(const Job& other) = default;
Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(const Job& other) = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

Policy Job::policy() const {
    Policy policy = session->policy(request);
    // A binary may be a wrapper, whose Python needs the devices.
    const bool is_spared = is_bystander() && !mentions_python(request.command);
    policy.interactive = policy.interactive || program.interactive || is_spared;
    return policy;
}

profile::Chooser& Job::chooser() const {
    if (std::optional<profile::Chooser>& made = *chooser_; made) {
        return *made;
    }
    // A module command that hangs must leave time to say so.
    const Deadline deadline = request.deadline.share(2.0 / 3);
    const profile::ModuleSettings settings = profile::module_settings(lua(), request.task.partition);
    Machine& where = *machine;
    const profile::Inspector inspector{
        [&where](const Environment& tried) { return provided_runtimes(where.system, tried); },
        [&where, &tables = lua()] { return gpu_architectures(where, tables); }};
    return chooser_->emplace(
        lua(), profile::find_module_system(settings, incoming, request.submitter, deadline), inspector,
        deadline, request.task.partition, machine->source.sysroot, request.runs);
}

tl::expected<profile::Profile, Finding> Job::find_profile(const std::string& name) const {
    if (!site()) {
        return tl::unexpected(site_mistake(site().error().message));
    }
    if (is_path(name)) {
        return tl::unexpected(unknown_name(name, request, {}, {}));
    }
    const auto found = profile::find_profile(lua(), std::string(trim(name)), request.task.partition);
    if (found && found->known) {
        return *found;
    }
    const Strings offered = offered_profiles();
    if (found && contains(offered, found->name)) {
        return *found;
    }
    return tl::unexpected(unknown_name(name, request, offered, chooser().standard_names()));
}

Strings Job::offered_profiles() const {
    Strings offered;
    for (const profile::Offer& offer : chooser().offers()) {
        offered.push_back(offer.profile);
    }
    return offered;
}

std::optional<Platform> Job::own_platform() const {
    return torch::platform_of(own_interpreter());
}

Job Job::on(Machine& other) const {
    Job moved = *this;
    moved.machine = &other;
    moved.chooser_ = std::make_shared<std::optional<profile::Chooser>>();
    return moved;
}

}  // namespace torch_env
