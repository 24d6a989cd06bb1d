// The ids of the checks and what each means, read from the manual's own pages in docs/checks.
#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

namespace torch_env::report {

struct Explanation {
    std::string id;
    std::string text;
};

Result<std::vector<Explanation>> read_catalog();

// The ids and groups in a comma-separated list, in lower case. A name that is neither is an error.
Result<Strings> parse_skips(std::string_view list);

}  // namespace torch_env::report
