// What one short run of the job's own interpreter says about itself, its packages and the job's script.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/process.hpp"
#include "core/version.hpp"
#include "program/command.hpp"
#include "program/script.hpp"
#include "wire/deadline.hpp"

namespace torch_env::program {

// Why the interpreter gave no answer.
struct StartFailure {
    enum class Type {
        cannot_execute,  // exec failed: another architecture, no permission, no dynamic loader
        library,         // ld.so gave up on the interpreter itself
        signal,
        exited,     // before it ran any code: a wrong PYTHONHOME, a pyenv version that is not installed
        too_old,    // it starts, but is older than 3.6
        timed_out,  // this and the next are our failures, and prove nothing about the job
        no_answer,
        contained,  // it turned out to run in a container
        not_asked,  // it is a script of the user's
    };
    Type type = Type::no_answer;
    std::string detail;  // a clause
    std::string errors;  // its standard error
    int signal = 0;
    std::string defect;  // of a file that cannot be executed, as a clause, if its header shows one
};

enum class EnvironmentKind { system, venv, uv, conda };

// An installed distribution, known by the name of its metadata folder.
struct Distribution {
    std::string name;  // normalised: lower case, with "-" for "_" and "."
    std::string version;
    std::string site;      // the sys.path entry that holds it
    std::string metadata;  // the .dist-info or .egg-info
};

// A top-level package, where the import system would find it.
struct Package {
    std::string name;
    std::string folder;  // .../site-packages/torch
    Strings hidden;      // later copies on sys.path
};

struct Interpreter {
    // If set, only `executable` is filled in, and `version` for too_old.
    std::optional<StartFailure> failure;

    std::string executable;  // sys.executable: past pyenv's shims, links unresolved
    Version version;
    std::string prefix;
    std::string base_prefix;
    EnvironmentKind kind = EnvironmentKind::system;
    bool externally_managed = false;  // pip refuses to install into it
    Strings path;                     // sys.path as the target sees it, every entry absolute
    std::string script_folder;        // the first entry, if Python put it there for the target
    std::string user_site;            // empty unless it is on the path
    Strings extension_suffixes;

    std::optional<Package> torch;
    std::vector<Package> backends;            // what `import torch` may load by itself, such as torch_npu
    std::vector<Distribution> distributions;  // all, in sys.path order
    Script script;
    std::string directory;  // the job's, where a new environment would go
    std::string manifest;   // of the runner that keeps the environment up to date, if the job names one

    // The first on sys.path.
    const Distribution* distribution(std::string_view name) const;
};

// `environment` is the command's; Program::environment is applied here. None of the user's code is run.
Interpreter ask_interpreter(const Program& program, const Environment& environment, Deadline deadline,
                            const std::function<void()>& meanwhile = {});

}  // namespace torch_env::program
