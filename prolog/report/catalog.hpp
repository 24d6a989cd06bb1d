// What each check means: those that are declared in C++, and the rules of the table of packages.
#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

namespace torch_env::report {

struct Explanation {
    std::string id;
    std::string text;
};

// By id.
std::vector<Explanation> read_catalog();

// The manual's page of all checks, in Markdown.
std::string manual_page();

// The ids and groups in a comma-separated list, in lower case. A name that is neither is an error.
Result<Strings> parse_skips(std::string_view list);

}  // namespace torch_env::report
