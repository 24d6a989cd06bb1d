// Makes up shell scripts that use every construct that the reader knows. The same seed gives the same script.
#pragma once

#include <string>

namespace torch_env::batch {

// A script's Python commands are `python "$P/N.py" ...`, with N below this.
inline constexpr int made_commands = 48;

struct MadeScript {
    std::string text;
    std::string included;  // of the file "$I", which it may source or run
};

MadeScript make_script(unsigned seed);

}  // namespace torch_env::batch
