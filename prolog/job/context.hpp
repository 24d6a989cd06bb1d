// What the stages of one run share: the request, the site, and the tools that remember what they have read.
#pragma once

#include <optional>

#include "core/lua.hpp"
#include "job/request.hpp"
#include "loader/system.hpp"
#include "profile/chooser.hpp"
#include "profile/record.hpp"
#include "profile/site.hpp"

namespace torch_env {

class Context {
  public:
    explicit Context(Request asked);

    const Request request;
    Lua lua;
    loader::System system;
    const Result<profile::Site> site;
    const profile::Record earlier;  // what an outer step did
    const Environment incoming;     // the request's, less that step's own edits

    // Made on first use: a run without a profile needs no module system.
    profile::Chooser& chooser();

    // The profile of that name in this partition, or the finding that says why there is none.
    tl::expected<profile::Profile, Finding> find_profile(const std::string& name);

    Strings offered_profiles();

    node::Source source() const;
    Policy policy(bool interactive) const;

  private:
    std::optional<profile::Chooser> chooser_;
};

}  // namespace torch_env
