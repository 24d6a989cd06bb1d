// The findings of the group wheelhouse.
#pragma once

#include "core/check.hpp"
#include "core/finding.hpp"
#include "wheels/wheelhouse.hpp"

namespace torch_env::install {

extern const Check wheelhouse_pinned;

// Each is a proof that nothing can be picked. A job does not depend on that, and weighs it less.
Finding unreadable_wheelhouse(const std::string& path, const Error& error);
Finding no_wheel_fits(const wheels::Wheelhouse& house, const std::string& target);

Finding pip_is_pinned(const std::string& folder, const std::string& constraints);
Finding pip_is_not_pinned(const std::string& folder, const Error& error);

Finding picked_for_unknown_nodes(const std::string& doubt);
Finding damaged_wheel(const std::string& path, const Error& error);

// The Python at hand cannot install wheels for the nodes' CPU.
Finding python_for_other_machine(const std::string& python, const std::string& own, const std::string& nodes);

}  // namespace torch_env::install
