// Learns what a module command or a script does to an environment, by running it in a bare bash.
#pragma once

#include <string>

#include "core/environment.hpp"
#include "core/process.hpp"
#include "core/result.hpp"
#include "wire/deadline.hpp"

namespace torch_env::profile {

// What a preview kept the modulefiles from doing.
struct Withheld {
    bool anything = false;
    bool query = false;          // one wanted a command's output, and got none
    bool query_of_hook = false;  // so did a site's hook, which seldom makes a variable of it
    std::string shell;           // the lines that the user's shell would have run
    std::string unseen;          // a clause, if code was not evaluated at all; `query` is then set too

    // Whether the real command might leave other variables than the preview did.
    bool may_change_variables() const;
    // A clause for that.
    std::string reason() const;
    void leave_unseen(const std::string& why);
};

struct ShellOutcome {
    Environment environment;
    bool failed = false;  // by its exit status, which Lmod gets wrong in both directions
    std::string messages;
    Strings functions;  // the shell functions that it defined
    Withheld withheld;
};

// Lmod 8.6 prints a newline in a value unquoted, so it is given a stand-in, which with_newlines takes back.
Environment for_module_system(const Environment& environment);
std::string with_newlines(std::string_view value);

// How to start a module command. Lmod 9's own `module` hides the user's library paths from Lua, and so do we.
ProcessRequest module_request(const std::string& command, const Strings& arguments, Environment environment);

// `command` is Lmod's or Environment Modules' program; `arguments` are what would follow `module`.
Result<ShellOutcome> run_module_command(const std::string& command, const Strings& arguments,
                                        const Environment& environment, Deadline deadline);

// As after such a command, what it starts in the background stays.
Result<ShellOutcome> source_script(const std::string& script, const Environment& environment,
                                   Deadline deadline, Strays strays = Strays::stay);

}  // namespace torch_env::profile
