// The host compilers that a build could use.
#pragma once

#include <optional>
#include <string>

#include "core/environment.hpp"
#include "core/lua.hpp"
#include "core/result.hpp"
#include "core/version.hpp"
#include "wire/deadline.hpp"

namespace torch_env::toolchain {

// Major releases of gcc.
struct GccRange {
    std::optional<int> oldest;
    std::optional<int> newest;

    bool holds(int major) const { return major >= oldest.value_or(0) && major <= newest.value_or(major); }
};

struct Compiler {
    std::string path;
    std::optional<Version> gcc;  // unset for another maker's
    bool is_asked = true;        // not if it is a script of the user's
};

// `command` is as CC holds it: "gcc", "/opt/gcc/bin/g++", "ccache g++". A script of the user's is run only
// if the build `runs`.
Result<Compiler> ask_compiler(const std::string& command, const Environment& environment, Deadline deadline,
                              bool runs);

// The first g++ on PATH that is in range or may not be asked, else the newest such g++-N.
std::optional<std::string> find_gxx(const GccRange& range, const Environment& environment, Deadline deadline,
                                    bool runs);

// The C compiler beside a C++ compiler, or the other way round; empty if there is none.
std::string other_driver(const std::string& command, const Environment& environment);

// The oldest gcc that torch's headers in these two folders accept, by its release or by its C++ standard.
std::optional<int> oldest_gcc_of_torch(const std::string& c10, const std::string& aten, Lua& lua);

}  // namespace torch_env::toolchain
