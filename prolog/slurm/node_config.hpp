// What the administrators told Slurm about one node, read from slurm.conf without asking the controller.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "slurm/request.hpp"

namespace torch_env::slurm {

// Each file is read once a process, or again after this.
void forget_configuration();

// SLURM_CONF, else the first of the usual places that has the file.
std::string find_slurm_conf(const Environment& environment);
// `key` is in lower case, with its "=".
std::optional<std::string> configured_value(const std::string& slurm_conf, std::string_view key);

// The Gres= of the node's NodeName line, following Include and NodeName=DEFAULT. A node that no line names
// (one that registers itself, say) is an error, and so is one whose default may be in a file that cannot
// be read.
Result<std::vector<Gres>> configured_gres(const std::string& slurm_conf, const std::string& node);

// The NodeAddr that its NodeName line gives the node. Empty if there is none.
std::string configured_address(const std::string& slurm_conf, const std::string& node);

// The device files behind each of the node's GRES of that name, in the order of Slurm's indexes. Empty if
// gres.conf cannot be read or names none.
std::vector<Strings> gres_files(const std::string& gres_conf, const std::string& node, std::string_view name);

long count_of(const std::vector<Gres>& all, std::string_view name);

}  // namespace torch_env::slurm
