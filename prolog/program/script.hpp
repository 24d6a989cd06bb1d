// What the job's script, and the user's own modules that it imports, need of the interpreter.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace torch_env::program {

// How sure it is that a statement runs, and that its failure ends the job.
enum class Certainty {
    guarded,  // its failure is caught, or it is under a condition or in a function
    likely,   // unconditional, but something earlier could have left the program or changed the outcome
    certain,
};

// Of a dotted name, or of MODULE:NAME.
inline std::string top_module(std::string_view name) {
    return std::string(name.substr(0, name.find_first_of(".:")));
}

struct Place {
    std::string file;
    int line = 0;
};

// A top-level package that the job imports, that exists, and that is neither standard nor the user's own.
// Also a compiled package that such a one requires; `modules` are then those through which it is reached.
struct Import {
    std::string name;      // torchvision
    std::string location;  // its folder, or its file if it is a single module
    Certainty certainty = Certainty::guarded;
    Place place;
    Strings modules;  // the dotted names imported from it as surely as the package itself
    // Its compiled modules and libraries, near the top of its folder, and those that its distribution puts
    // beside it (flash_attn_2_cuda). Not listed for torch, nor for a guarded import. The import need not load
    // them all, so only the real interpreter can show that a fault in one is fatal.
    Strings extensions;
    Strings hidden;  // later copies on sys.path
    Strings unmet;   // distributions that it requires and seems to import at once, and that are absent
    std::optional<std::string> error;  // set if confirm_imports really imported it; empty if that worked
};

struct Problem {
    enum class Type {
        no_target,        // the script or the -m module does not exist or cannot be read
        syntax,           // of any kind, encodings included
        annotation,       // evaluated at definition, and too new for this Python
        missing_import,   // `subject` is the dotted name, or MODULE:NAME
        shadowed_module,  // the user's file takes the place of the standard module or package `subject`
    };
    Type type = Type::syntax;
    Certainty certainty = Certainty::guarded;
    Place place;
    std::string subject;
    std::string message;      // what Python would say
    std::string source;       // the line's text, as far as it cannot hold a secret
    std::string doubt;        // if only likely: a clause saying what came earlier
    std::string needs;        // the Python release that would accept it, where known
    bool guessed = false;     // the module's files do not show it, but only importing it would tell
    bool confirmed = false;   // by the real interpreter
    std::size_t earlier = 0;  // how many of Script::import_order come before it
    bool misquoted = false;   // the target's name had arguments in it, which `subject` leaves out
    std::string nearby;       // a folder off the path that holds the missing module
    std::string required_by;  // the installed package that imports it, if the user's code does not
};

// One thing that the job does on its way into installed packages, for a trial to repeat.
struct Statement {
    std::string subject;  // MODULE or MODULE:NAME; empty if it sets a variable
    Certainty certainty = Certainty::guarded;
    Place place;
    std::string doubt;     // a clause, if something earlier makes it less than certain
    std::string prepared;  // a clause, if something earlier patches a module or sets an unknown variable
    Strings variable;      // the words of the Step that sets it
};

struct Script {
    std::vector<Statement> statements;
    std::vector<Import> imports;    // in order of first import
    std::vector<Problem> problems;  // in the order that the job would meet them
    Strings files;                  // the user's that were read; "<string>" stands for the code after -c
    Strings import_order;           // the installed modules that may be imported, by their dotted names
    // Python's own tools, and programs that install packages: the job does not depend on the present torch.
    bool manages_packages = false;
    std::string not_read;             // a clause, if some or all of it could not be examined
    bool has_unread_modules = false;  // of the user's own, such as those imported in functions
    std::string start_up_doubt;  // a clause, if the user's start-up code does more than reading could follow

    const Import* import_of(std::string_view name) const;
};

}  // namespace torch_env::program
