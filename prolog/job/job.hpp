// The stages that run once per node and step: the program, the modules and the libraries.
#pragma once

#include <optional>

#include "job/context.hpp"
#include "program/interpreter.hpp"

namespace torch_env {

struct Prepared {
    Environment environment;
    Findings findings;
    bool usable = true;  // false when the profile or the site's file is at fault: nothing more can be judged

    std::optional<profile::Profile> profile;
    profile::Wants wants;
    Strings modules;                  // the profile's
    Strings loaded;                   // those of them that this step loaded
    bool has_toolkit = true;          // false when the rule found no cuda, rocm or cann
    bool leaves_torch_alone = false;  // its Python has one, and its code certainly does not import that
    bool is_pinned = false;           // the site has named the modules
    profile::Withheld withheld;       // what they would have done, had they been really loaded

    // What the job is held to. Under `auto`, only a torch that the program itself imports commits it.
    std::optional<Platform> platform;
    bool is_cpu_script = false;  // its commands turn the accelerators off

    program::Program program;
    // The program's; for a script, that of the python on its PATH, as a hint.
    std::optional<program::Interpreter> interpreter;

    const program::Interpreter* own_interpreter() const {
        return program.kind == program::Kind::python && interpreter ? &*interpreter : nullptr;
    }
};

// Looks for torch, loads the modules that suit it, and once more if they brought another torch. They are only
// previewed, unless the request runs.
Prepared load_modules(Context& context);

// The same with no look at Python or torch, for when that look has crashed or hung.
Prepared load_modules_blindly(Context& context);

// For a script that has turned out to use another torch than the first PATH has: makes that the hint, lets
// `auto` choose again, and adds the modules without which it would not load.
void suit_command(Context& context, Prepared& prepared, const Prepared& of_command);

// Keeps torch's own libraries winning, and judges the program and its libraries.
void judge_program(Context& context, Prepared& prepared);

}  // namespace torch_env
