#include "job/session.hpp"

namespace torch_env {

Session::Session(const Request& request, const profile::ShareSettings& share)
    : site(profile::load_site(lua, profile::site_file(request.config), request.environment, share)),
      named_source_(request.source) {
    here.source = source_of(request.task.node);
}

node::Source Session::source_of(const std::string& node) const {
    if (!named_source_.is_this_machine() || !site) {
        return named_source_;
    }
    return {replace_all(site->topology, "%n", node), replace_all(site->sysroot, "%n", node)};
}

Machine& Session::machine_like(const facts::Kind& kind, const std::string& node) {
    Machine& machine = others_.emplace_back();
    machine.system.stand_for(kind.system, &here.system);
    machine.source = source_of(node);
    machine.kind = &kind;
    return machine;
}

Policy Session::policy(const Request& request) const {
    return {.mode = request.mode.value_or(site ? site->mode.value_or(request.default_mode)
                                               : request.default_mode),
            .skips = request.skips,
            .reasons_to_skip = request.reasons_to_skip,
            .interactive = request.task.step == slurm::Step::interactive,
            .with_advice = request.with_advice,
            .severities = site ? site->severities : Severities{},
            .needs_proof = request.by_default};
}

}  // namespace torch_env
