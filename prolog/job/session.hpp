// What a process reads once, however many commands it judges and for however many machines.
#pragma once

#include <list>

#include "core/lua.hpp"
#include "facts/kind.hpp"
#include "job/request.hpp"
#include "loader/system.hpp"
#include "node/topology.hpp"
#include "profile/plans.hpp"
#include "profile/site.hpp"

namespace torch_env {

// Where a job is to run: this machine, or a kind of node that is known from its stored facts.
struct Machine {
    loader::System system;
    node::Source source;
    const facts::Kind* kind = nullptr;               // null for this machine
    std::optional<Result<node::Topology>> topology;  // once it has been loaded
};

class Session {
  public:
    explicit Session(const Request& request, const profile::ShareSettings& share = {});

    Lua lua;
    const Result<profile::Site> site;
    Machine here;
    profile::Plans plans;  // those made in this process

    // Each call gives a new one, whose system has yet to search any folder.
    Machine& machine_like(const facts::Kind& kind, const std::string& node);

    Policy policy(const Request& request) const;
    std::string help_desk() const { return site ? site->help_desk : ""; }

  private:
    node::Source source_of(const std::string& node) const;

    node::Source named_source_;
    std::list<Machine> others_;
};

}  // namespace torch_env
