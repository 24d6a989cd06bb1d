// Keeps torch's own libraries winning, models ld.so and judges; on failure, confirms and looks for fixes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/deadline.hpp"
#include "core/environment.hpp"
#include "core/finding.hpp"
#include "core/lua.hpp"
#include "core/platform.hpp"
#include "loader/system.hpp"
#include "program/interpreter.hpp"

namespace torch_env::libraries {

struct ModuleTrial {
    Environment environment;
    std::string command;  // "module swap gcc/9.5.0 gcc/11.3.0"
};

// Asked only when there is something to report. Any of them may be left empty.
struct ModuleAdvisor {
    // The loaded module that put this path's folder on a search path.
    std::function<std::optional<std::string>(const std::string& path)> owner;
    // Modules of a kind ("cuda", "cudnn", "gcc"), the likeliest first.
    std::function<Strings(const std::string& kind)> candidates;
    // Loads them on top of LibraryRequest::loaded.
    std::function<std::optional<ModuleTrial>(const Strings& modules)> try_loading;
    std::function<bool(const std::string& name)> has_profile;
};

struct LibraryRequest {
    program::Program program;
    // The program's. For an unknown program, that of program::python_on_path: a hint, whose torch is
    // protected but not judged. Null if there is none.
    const program::Interpreter* interpreter = nullptr;

    Environment incoming;
    Environment loaded;               // after our module loads
    std::optional<Platform> profile;  // unset: the environment is judged as it stands
    std::optional<Version> glibcxx;   // what a CUDA profile must provide to an unknown program

    bool judge = true;    // false: only keep torch's own libraries winning
    bool confirm = true;  // false: trust the model
    Deadline deadline = Deadline::in(std::chrono::seconds(60));
    ModuleAdvisor modules;
    Lua* lua = nullptr;  // with the site's additions to the tables; null: the tables as shipped
};

struct LibraryOutcome {
    Environment environment;
    std::optional<bool> torch_loads;  // unset where there is no torch, or it was not settled
    Findings findings;
};

LibraryOutcome settle_libraries(loader::System& system, const LibraryRequest& request);

}  // namespace torch_env::libraries
