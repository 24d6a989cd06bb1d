// A verdict as programs read it. The format is public: see docs/reference/formats.md.
#pragma once

#include <string>

#include "core/json.hpp"
#include "core/verdict.hpp"

namespace torch_env::report {

Json verdict_json(const Verdict& verdict);

// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);

}  // namespace torch_env::report
