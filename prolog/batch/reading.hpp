// Follows a job script to its Python commands without running it. Where it is not sure what bash would do,
// the value is unknown, or both ways are followed.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "batch/changes.hpp"
#include "core/environment.hpp"
#include "core/result.hpp"
#include "program/command.hpp"
#include "program/script.hpp"
#include "slurm/request.hpp"

namespace torch_env::batch {

// An srun of the script.
struct Step {
    slurm::Options options;
    Environment environment;  // its own, and not its tasks'
    bool is_known = true;     // not inside another, and not a line of --multi-prog

    bool operator==(const Step&) const = default;
};

// A Python command, or a container runtime's. Runs that differ only in what cannot change the verdict are one
// command, and what differs is unknown. What is unknown has a stand-in among the words and variables.
struct Command {
    Strings words;  // without srun, env and the like
    Environment environment;
    std::string directory;
    program::Place place;
    bool through_srun = false;
    bool without_devices = false;            // its srun asks for none
    std::string remark;                      // an earlier line that did not do what it seems to
    std::vector<std::size_t> unknown_words;  // indexes into `words`
    Strings unknown_variables;
    Changes changes;                 // what earlier lines may have done to files
    bool is_tested = false;          // the script looks at its status
    bool starts_step = false;        // it is srun's own command, and not part of a script
    bool is_directory_known = true;  // if not, `directory` is the job's, and the command names no file in it
    std::size_t index = 0;           // in Reading::commands
    std::size_t follows = 0;         // how many of those, from the first, may have run before it
    std::optional<Step> step;        // that it is part of
    bool has_company = false;        // other work of the script may run at the same time
    bool is_whole_job = false;       // no other line has a launcher or a step, or is left unjudged
};

// A file that the script runs, or hands to a program that may, and that is neither Python nor a shell.
struct OtherProgram {
    std::string path;
    Environment environment;
    std::string directory;
};

// A line that may do the job's work, and that cannot be judged.
struct Unjudged {
    enum class Reason {
        unknown_value,  // the program, its script, its folder or a search path is known only in the job
        changed_files,  // an earlier line installs or writes what it would run
        unread_lines,   // a sourced file, an `eval`, a function or an environment could not be followed
        module,         // what a module does could not be previewed
        wrapper,        // Python is behind a program, or an option of srun's, that we do not see through
        container,      // whose runtime is not here
        other_program,  // not Python, as far as can be seen
        bad_script,     // a syntax error, DOS line ends, another shell
        limit,          // one of ours
    };
    Reason reason = Reason::other_program;
    program::Place place;
    program::Place cause;  // the line to change, which may be that one
    std::string why;       // a clause, with no argument and no variable's value
    bool is_python = false;
};

// Something that the script names, and that is not there. The reading goes on as bash would.
struct Mistake {
    enum class Kind {
        module,
        environment,  // of conda's
        sourced_file,
        requirements,     // of `pip install -r`
        bad_requirement,  // which pip cannot parse
        program,          // or a shell's script
        interpreter,      // of the #! line
        first_line,       // which has more words than the kernel parts
        not_executable,   // a program that is there
        assignment,       // where a program should be
        folder,           // of `cd`
        output_folder,    // of a redirection
        unset_variable,   // under `set -u`
        needs_option,     // the same, of one that Slurm sets only for an option
        no_pip,           // in the venv whose pip the line runs
        no_conda,         // in this shell, for `conda activate`
        no_bash,          // for a command that only bash has
    };
    Kind kind = Kind::module;
    program::Place place;
    std::string name;         // a file's or folder's whole path
    bool is_literal = false;  // the line spells it out, so it is no secret
    Environment environment;  // in which to look for the nearest real name
    bool is_tested = false;   // the script looks at the line's status
};

// The ways through a script form a graph of these.
struct Event {
    enum class Kind {
        nothing,   // the start, or where ways meet
        works,     // Reading::commands[index]
        fails,     // the same
        mistake,   // Reading::mistakes[index]
        program,   // Reading::other_programs[index] starts
        mishap,    // a command fails that seldom does, such as mkdir, or a file has come or gone
        arrival,   // a missing file is there, since the job has made it or the node has it
        given,     // the node has set a variable that is unset now
        chore,     // awk, cp and the like: the job's work only if Python does no more than print
        unjudged,  // a program that may do the work
        anything,  // lines that may do the work, and end the job well
        success,   // the script ends, perhaps with status 0
        failure,
    };
    Kind kind = Kind::nothing;
    std::size_t index = 0;
    std::vector<std::size_t> after;  // earlier events, any one of which leads here
};

struct Reading {
    std::vector<Command> commands;  // each of these three in the order met
    std::vector<Unjudged> unjudged;
    std::vector<Mistake> mistakes;
    std::vector<OtherProgram> other_programs;  // but for those of a step, which is prepared anew
    std::vector<Event> events;
    Environment environment_at_stop;    // at the last line that is unjudged, as far as it was known
    bool stopped_at_preview = false;    // by an Effect that is unknown
    Strings places;                     // the files and folders whose content or absence the reading rests on
    std::set<std::string> shell_files;  // that were read as part of the script

    bool sets_limits = false;  // by `ulimit`

    bool is_complete() const { return unjudged.empty(); }
};

struct Effect {
    Environment environment;
    Strings functions;
    std::string lines;        // that a modulefile gives the shell to run
    bool is_unknown = false;  // a modulefile goes by the output of a command, which was not run
    std::string why_unknown = "a modulefile has commands, which run only in the job";
    bool fails = false;  // the module system answered, and refused
    std::string absent;  // the module that it knows nothing of, if that is why
};

// What only the real tool can tell. None runs a modulefile's commands, or the user's code.
struct Tools {
    std::function<Result<Effect>(const Strings& arguments, const Environment&)> module;
    std::function<Result<Effect>(const std::string& path, const Environment&)> source_system_file;
    std::function<bool(const program::Runner&, const Environment&)> is_up_to_date;
    std::function<bool(const program::Program& pip, const Environment&, const Strings&)> are_satisfied;
    // What the plugin changes in an srun that has this --export.
    std::function<Patch(const std::string& list, const Environment&)> before_export;
};

struct Start {
    Strings command;  // a script and its arguments, `bash -c TEXT`, or any other command
    // The content of the script, where it is as for sbatch: no file, or one that need not be executable.
    std::optional<std::string> text;
    Environment environment;
    std::string directory;
    bool on_node = false;
    std::size_t most_commands = 24;
    Patch foreseen;  // see foresight.hpp
    Strings left_unset;
    Strings array_ids;
    Strings logs;  // of the job, whose folders Slurm may make
};

Reading follow(const Start& start, const Tools& tools);

// A program such as `ls`, `awk` or `tar`.
bool is_everyday(const std::string& name);
// Whether a script or a command line has anything but everyday commands, to spare the others a reading.
bool may_lead_to_python(std::string_view text);
// The words of a command that may name what it runs: the first, and after a tool such as mpirun the next few.
Strings programs_among(Strings words);
// By $0 or BASH_SOURCE.
bool looks_for_own_folder(std::string_view text);
// The first runner that it has on any way, as "uv run"; else empty.
std::string runner_used_in(std::string_view text);

}  // namespace torch_env::batch
