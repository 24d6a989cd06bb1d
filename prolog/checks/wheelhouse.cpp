#include "checks/wheelhouse.hpp"

#include <algorithm>

namespace torch_env::checks {

Finding unreadable_wheelhouse(const std::string& path, const Error& error) {
    return {"wheelhouse.unreadable",
            Basis::proof,
            concat("the wheelhouse ", path,
                   error.cause == Cause::missing ? " does not exist" : " cannot be read"),
            {{"error", error.message}}};
}

Finding no_wheel_fits(const wheels::Wheelhouse& house, const std::string& target) {
    const auto& wheels = house.wheels();
    if (std::ranges::find(wheels, "torch", &wheels::Wheel::package) != wheels.end()) {
        return {"wheelhouse.no-fit", Basis::proof, concat("no torch in ", house.folder(), " fits ", target)};
    }
    const bool is_empty = wheels.empty() && house.strangers().empty();
    return {"wheelhouse.empty", Basis::proof,
            concat("the wheelhouse ", house.folder(), is_empty ? " is empty" : " has no wheel of torch")};
}

Finding pip_is_pinned(const std::string& folder, const std::string& constraints) {
    return {"wheelhouse.pinned",
            Basis::advice,
            "pip and uv take torch from the site's wheelhouse",
            {{"wheelhouse", folder}, {"constraints", constraints}}};
}

Finding pip_is_not_pinned(const std::string& folder, const Error& error) {
    return {"wheelhouse.not-pinned",
            Basis::suspicion,
            "pip may install a torch that is not the site's: its constraints could not be set up",
            {{"wheelhouse", folder}, {"error", error.message}}};
}

Finding picked_for_unknown_nodes(const std::string& doubt) {
    return {"wheelhouse.partition",
            Basis::suspicion,
            doubt,
            {},
            {{"srun --partition=NAME torch-env wheels ...", false, "picks on one of those nodes"}}};
}

Finding damaged_wheel(const std::string& path, const Error& error) {
    return {"wheelhouse.damaged", Basis::suspicion, concat(path, ' ', error.message)};
}

Finding python_for_other_machine(const std::string& python, const std::string& own,
                                 const std::string& nodes) {
    return {"wheelhouse.other-machine",
            Basis::suspicion,
            concat("this Python is for ", own, ", so it cannot install wheels for ", nodes),
            {{"interpreter", python}},
            {{"srun --pty bash", false, "and create the environment there, on a compute node"}}};
}

}  // namespace torch_env::checks
