// A libFuzzer target. All of them share one program, and FUZZ_TARGET picks the one that runs.
#pragma once

#include <functional>
#include <string>

#include "core/text.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::fuzz {

// Defining one at file scope registers it.
struct Target {
    Target(const char* name, std::function<Strings()> seeds, std::function<void(const std::string&)> run);
};

// For parsers that read files.
const test::TempDir& scratch();

// Ends the run as a finding unless a property holds.
void require(bool holds);

}  // namespace torch_env::fuzz
