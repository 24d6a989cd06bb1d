// Follows a job script to its Python commands without running it. This is not a shell: it stops at the first
// line that could change the outcome and that it cannot work out.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "program/script.hpp"

namespace torch_env::batch {

struct Command {
    Strings words;  // without srun, env and the like
    Environment environment;
    std::string directory;
    program::Place place;
    bool through_srun = false;
    bool ends_job = false;         // its failure is the script's
    bool tolerated = false;        // the script provides for its failure
    bool without_devices = false;  // its srun asks for none
    std::string remark;            // an earlier line that did not do what it seems to
};

struct Reading {
    std::vector<Command> commands;  // in order
    std::string stop;               // a clause, if the script was not followed to its end
    program::Place stopped_at;
    Environment environment_at_stop;
    bool stopped_at_preview = false;  // by an Effect that is unknown
    bool more_work = false;           // what was not followed may run programs
    Strings places;                   // the files and folders whose content or absence the reading rests on

    bool is_complete() const { return stop.empty() || !more_work; }
};

struct Effect {
    Environment environment;
    Strings functions;
    std::string lines;        // that a modulefile gives the shell to run
    bool is_unknown = false;  // a modulefile goes by the output of a command, which was not run
    std::string why_unknown = "a modulefile has commands, which run only in the job";
};

// The two things that only the real tool can tell. Neither runs a modulefile's commands.
struct Tools {
    std::function<Result<Effect>(const Strings& arguments, const Environment&)> module;
    std::function<Result<Effect>(const std::string& path, const Environment&)> source_system_file;
};

struct Start {
    Strings command;  // a script and its arguments, `bash -c TEXT`, or any other command
    // The content of the script, where it is as for sbatch: no file, or one that need not be executable.
    std::optional<std::string> text;
    Environment environment;
    std::string directory;
    bool on_node = false;
};

Reading follow(const Start& start, const Tools& tools);

// A cheap look at a script or a command line, to spare the others a reading.
bool may_lead_to_python(std::string_view text);

}  // namespace torch_env::batch
