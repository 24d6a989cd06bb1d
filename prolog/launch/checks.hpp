// What other folders need to know of this one's findings.
#pragma once

#include "core/check.hpp"

namespace torch_env::launch {

extern const Check dist_address;
extern const Check setting_outer_job;

// Whether the job's processes would not find each other. Such a job may hang and never fail.
inline bool is_about_ranks(const Finding& finding) {
    return group_of(finding.id) == group_of(dist_address.id);
}

}  // namespace torch_env::launch
