// What a command line will run, worked out from its words and a few small reads. Nothing is started, but for
// the short questions of program/runner.hpp.
#pragma once

#include <optional>
#include <string>

#include "core/environment.hpp"

namespace torch_env::program {

enum class Kind {
    python,     // Program::interpreter runs Program::target
    container,  // the host's Python and libraries say nothing about it
    unknown,    // a shell, a batch script, a binary
    not_found,  // exec would fail
};

// Why exec would fail.
enum class Fault {
    none,
    missing,
    not_executable,
    no_interpreter,   // the one that its #! line names
    carriage_return,  // at the end of its #! line
    no_shebang,       // a Python file without one; some callers hand it to sh, so its kind is unknown
};

// What a Python interpreter is told to run.
struct Target {
    enum class Type {
        script,
        module,
        code,
        standard_input,
        nothing,  // --version, --help
    };
    Type type = Type::nothing;
    std::string text;  // the path as written, the module's name, or the code
    Strings arguments;

    bool operator==(const Target&) const = default;
};

// A Python program that starts the user's script once per worker: a row of the table in launcher.cpp.
struct LauncherKind {
    std::string_view name;  // only to be shown
    std::string_view script;
    std::string_view subcommand;
    std::string_view modules;   // its `python -m` forms
    std::string_view switches;  // the options that take no value
    std::string_view workers_option;
    std::string_view port_option;
    std::string_view variable_prefix;  // if the default of --some-option is in PREFIX_SOME_OPTION
    long default_port = 0;             // where it is sure to listen on one
    bool extends_python_path = false;  // its workers may also import from the working directory

    bool operator==(const LauncherKind&) const = default;
};

struct Launcher : LauncherKind {
    std::string module;  // the one to recommend
    // Its own options up to the script, without the leading dashes and with "-" for "_": nproc-per-node.
    // A switch has an empty value.
    std::map<std::string, std::string> options;
    std::optional<long> workers_per_node;  // where it is a number
    std::optional<long> port;              // of the master or the rendezvous endpoint, where one is given
    std::optional<Target> worker;          // empty where the workers are not Python, or we cannot tell

    bool operator==(const Launcher&) const = default;
};

struct Container {
    std::string runtime;  // apptainer, singularity, shifter...
    Strings arguments;    // the runtime's; empty where a wrapper script hides them

    bool operator==(const Container&) const = default;
};

// A tool that runs the rest of its line in an environment that it manages: a row of the table in runner.cpp.
struct Runner {
    std::string name;    // "uv run"
    std::string path;    // of the tool
    std::string prefix;  // the environment; empty if it is not known, or does not exist yet
    std::string doubt;   // a clause, if the command may get something else than that environment as it stands
    // Where the tool first brings the environment up to date: from which file, and with which of its options.
    std::string manifest;
    Strings options;

    bool operator==(const Runner&) const = default;
};

struct Program {
    Kind kind = Kind::unknown;
    std::string name;    // the command word, after `env`, `nice` and the like
    std::string path;    // the file that it names; empty if there is none
    std::string reason;  // unless Python: a clause saying why it is not examined, or cannot be run
    Fault fault = Fault::none;
    // A shell, a Python prompt or a notebook server. Such a job is warned, never refused.
    bool interactive = false;

    // What `env`, or a runner, does on the way.
    bool clears_environment = false;
    Patch environment_changes;
    std::string directory;  // where it runs

    std::string interpreter;  // as exec gets it, links unresolved
    Strings flags;            // the interpreter's options, one by one: -I, -Xutf8
    bool wrapped = false;     // the interpreter is a script of the site's or the user's, not a known shim
    Target target;            // also of a Python or a launcher that is not found
    bool runs_copy = false;   // of that script, in a folder of Slurm's
    std::optional<Launcher> launcher;
    std::optional<Container> container;
    std::optional<Runner> runner;

    // The environment that the program starts with, when the command is given `outer`.
    Environment environment(const Environment& outer) const;
    // Where the user's code is: the workers' target, if there is a launcher that shows it.
    const Target& python_code() const { return launcher && launcher->worker ? *launcher->worker : target; }
    bool operator==(const Program&) const = default;
};

Program identify(const Strings& command, const Environment& environment, const std::string& directory);

// The `python`, else `python3`, on this PATH, with nothing to run: a hint when the program is unknown.
Program python_on_path(const Environment& environment, const std::string& directory);

}  // namespace torch_env::program
