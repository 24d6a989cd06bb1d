// The follower behind batch/reading.hpp. A Shell is the state on one way through the script. A statement
// takes some and gives some: more where its outcome is unknown, and fewer where ways meet again.
#pragma once

#include <map>
#include <set>
#include <span>

#include "batch/reading.hpp"
#include "batch/variables.hpp"
#include "program/command.hpp"
#include "script/search.hpp"

namespace torch_env::batch {

using script::as_assignment, script::is_name, script::parse;
using script::Assignment, script::Grammar, script::Part, script::Redirection, script::Statement, script::Word;

struct Progress;
using Reason = Unjudged::Reason;

inline constexpr std::size_t longest_path = 4096;
inline constexpr std::size_t longest_script = std::size_t{4} << 20U;  // Slurm's own limit

// Ways that differ in these are kept apart.
struct Settings {
    bool errexit = false;
    bool nounset = false;
    bool pipefail = false;
    bool allexport = false;
    bool noglob = false;
    bool errtrace = false;
    bool xtrace = false;
    bool nullglob = false;
    bool other_globs = false;  // some option that changes what a pattern finds
    bool inherit_errexit = false;
    bool expand_aliases = false;
    Value on_exit;
    Value on_error;
    int depth_of_on_error = 0;  // in functions

    bool has_module = false;
    bool has_conda = false;  // as a function: only that can activate
    // conda's settings may disagree on whether its hook activates its base, and a package's script for
    // `deactivate` may change anything.
    enum class Conda { known, perhaps_base, unknown } conda = Conda::known;
    std::string conda_root;

    bool operator==(const Settings&) const = default;
};

struct Shell {
    enum class Flow { on, next_round, left_loop, returned, exited };

    Progress* progress;
    Variables variables;  // with "@" for the arguments
    Value directory;
    Table functions;  // each an index into Progress::functions
    Table files;      // the text of those that the script has written, where that is known
    std::map<std::pair<int, std::string>, Variable> shadowed;  // by a local variable, at that depth
    Settings settings;
    Changes changes;
    Strings made;  // folders that are missing now, and that this way is sure to have made
    Value status = "0";
    bool usually_succeeds = false;  // if the status is unknown
    bool has_substituted = false;
    bool has_line_to_read = false;  // for the very next command
    Flow flow = Flow::on;
    int loops_to_leave = 0;
    Value output;
    std::size_t event = 0;
    std::shared_ptr<const Unjudged> lost;  // why nothing is known any more
    std::shared_ptr<const std::string> remark;
    std::string supposed;  // a missing file or folder, which a test has found on this way

    bool goes_on() const { return flow == Flow::on; }
    std::optional<bool> succeeded() const;
};

using Shells = std::vector<Shell>;

// Where in the script the shells are.
struct Context {
    program::Place place;
    const Statement* statement = nullptr;
    std::optional<Value> input;
    bool is_bash = true;
    bool is_tested = false;  // so `set -e` does not act
    bool captures = false;   // what is printed
    bool in_sourced_file = false;
    bool in_package_script = false;
    bool in_trap = false;
    bool in_expanded_text = false;  // of `eval` or `bash -c`, any word of which may be a secret
    bool in_step = false;
    bool starts_step = false;
    bool without_devices = false;
    std::shared_ptr<const Step> step;
    int copies_in_background = 0;  // 2 for any number
    int loops = 0;
    int functions = 0;
    int nesting = 0;  // of those, files and shells
    int depth = 0;    // of statements
};

struct Function {
    const Statement* body = nullptr;  // none if it cannot be read
    std::string file;
    Value source;  // as BASH_SOURCE has it
};

// What the shells of one script share.
struct Progress {
    const Start& start;
    const Tools& tools;
    Reading reading;
    std::string own_folder;  // the job's, by the name that its shell has for it
    Context at;
    Grammar grammar;
    std::map<std::tuple<std::string, std::optional<int>, bool>, Statement> parsed;
    std::vector<Function> functions;
    std::map<const Statement*, long> function_numbers;
    Shells fallen;  // that may have ended in the middle of the present statement

    // The last environment that was worked out, so that the next costs only the difference.
    Variables last_variables{start.environment, start.on_node};
    Environment last_environment = start.environment;
    std::optional<Variables> at_stop;
    std::optional<program::Place> last_exit;

    struct Seen {
        Values words;
        Variables variables;
        program::Program program;
        bool in_background = false;
    };
    std::vector<Seen> seen;      // for each of Reading::commands
    int runs_in_background = 0;  // of those and of unjudged lines

    struct Answer {
        Strings question;
        Variables variables;
        Result<Effect> effect;  // without its environment
        Patch patch;
    };
    std::vector<Answer> answers;  // of the tools
    std::set<std::string> places;
    // Set by a test on a file that the job may see otherwise: its path, if it may come while the job waits.
    std::optional<std::string> doubted_file;
    bool is_doubted_file_missing = false;
    bool has_presumed = false;  // by a test, that a variable stays unset

    // Each path that any way writes, with what it is a copy of, if it is.
    std::set<std::pair<std::string, std::string>> writes;
    std::set<std::string> new_folders;
    std::set<std::string> new_modes;  // real paths that chmod may make executable, with all below them
    // The same by their last part, for files that are not there yet. An empty one stands for any.
    std::set<std::string> names_with_new_mode;
    bool has_copies = false;
    // Each way asks the same in turn: whether writing `path` changes a file whose text is kept.
    struct LastWrite {
        std::string path;
        Changes alone;
        std::map<std::string, bool> touches;
    } last_write;

    // Variables, each with a value that it may no longer have, since a script of a conda environment sets it.
    std::set<std::pair<std::string, std::string>> overridden;
    std::map<std::string, long> exports;  // how often each name has been exported or made read-only
    long statements = 0;
    long module_lines = 0;
    long rounds = 0;
    std::size_t bytes = 0;
};

// Puts the context back.
class Scope {
  public:
    explicit Scope(Progress& progress) : at(progress.at), outer_(progress.at) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { at = std::move(outer_); }

    Context& at;

  private:
    Context outer_;
};

// ways.cpp
struct Sides {
    Shells succeeded;
    Shells failed;
    Shells ended;
};
// A Shell is dear to move, so these four take one by reference. `way` is copied unless it is an rvalue.
template <class Way>
Shells only(Way&& way) {
    Shells shells;
    shells.push_back(std::forward<Way>(way));
    return shells;
}
Shells give_status(Shells one, Value status);
template <class Way>
Shells with_status(Way&& way, Value status) {
    return give_status(only(std::forward<Way>(way)), std::move(status));
}
template <class Way>
Shells with_outcome(Way&& way, std::optional<bool> succeeds) {
    return with_status(std::forward<Way>(way), !succeeds ? Value::of({}) : *succeeds ? "0" : "1");
}
template <class Way>
Shells as_usual(Way&& way) {
    Shells shells = with_outcome(std::forward<Way>(way), std::nullopt);
    shells[0].usually_succeeds = true;
    return shells;
}
Value some_failure();
Variable any_variable();  // perhaps exported
void append(Shells& shells, Shells more);
Sides by_status(Shells shells);
void merge(Shell& shell, const Shell& other);
Shell merged(Shells shells);
bool is_same(const Shell& one, const Shell& other);
// Joins those that are the same, and the closest of the rest if there are too many.
Shells settle(Shells shells);
void add_event(Shell& shell, Event::Kind kind, std::size_t index = 0);
void end_shell(Shell& shell, Value status);
// For an expansion that fails, or may.
void end_if(Shell& shell, std::optional<bool> fails);
void print(Shell& shell, const Value& text);
// `why` goes into reports, and any expanded word may be a secret: the line's number stands for those.
void note_unjudged(Shell& shell, Reason reason, const std::string& why, bool is_python = false);
// For lines that could do anything to this shell.
void lose(Shell& shell, Reason reason, const std::string& why);
Shells lost(Shell shell, Reason reason, const std::string& why);
void note_mistake(Shell& shell, Mistake::Kind kind, const std::string& name, const std::string& as_written);
// How a reason may name a command: as the script itself spells it, or not at all.
std::string named(const Shell& shell, const Value& command);
bool is_spelled_out(const Shell& shell, const std::string& word);
Environment environment_of(const Variables& variables, Progress& progress);

template <class Action>
Shells each(Shells shells, const Action& action) {
    if (shells.size() == 1) {
        return action(std::move(shells[0]));
    }
    Shells results;
    results.reserve(shells.size());
    for (Shell& shell : shells) {
        std::ranges::move(action(std::move(shell)), std::back_inserter(results));
    }
    return results;
}

// control.cpp
Shells run(Shells shells, const Statement& statement);
// What `set -e` and a trap on ERR make of a command's status. A trap that the command itself sets does not
// act.
Shells heed_status(Shells shells, bool had_trap);
// Without its redirections.
Shells run_plain(Shells shells, const Statement& statement);
Shells run_tested(Shells shells, const Statement& statement);

// texts.cpp
// In this shell. With no `file`, the text belongs to the present line.
Shells run_text(Shell shell, const Value& text, const std::string& file = "");
Shells run_trap(Shell shell, const Value& text);
const Statement& parsed(Progress& progress, const std::string& text, std::optional<int> line);

// subshells.cpp
// What is left of `parent` by the ways of a child process of its own.
Shells after_child(const Shell& parent, Shells children);
Shell subshell_of(Shell shell);
Value substitute(Shell& shell, const Statement& commands);

// redirections.cpp
Shells run_redirected(Shell shell, const Statement& statement);

// loops.cpp
Shells run_loop(Shells shells, const Statement& loop);
Shells run_for_each(Shell shell, const Statement& loop);

// expansion.cpp
struct Pattern {
    Value text;
    std::string escaped;  // with a backslash before each quoted character that could be special
};
Values expand_fields(Shell& shell, const std::vector<Word>& words);
Value expand_text(Shell& shell, const Word& word, bool is_assigned = false);
Pattern expand_pattern(Shell& shell, const Word& word);

// parameters.cpp
struct Parameter {
    Values items;
    char list = 0;  // @ or *
    std::optional<bool> is_set;
};
Parameter look_up(Shell& shell, const Part& part);
// By an operation such as ${NAME%word}.
Values edit(Shell& shell, const Part& part, const Parameter& parameter);

// patterns.cpp
std::optional<bool> matches(const Value& text, const Pattern& pattern);
std::vector<Word> expand_braces(const Word& word);
Values find_files(Shell& shell, const Pattern& pattern);

// arithmetic.cpp
std::optional<long> calculate(Shell& shell, const Value& expression);

// conditions.cpp
Shells run_test(Shell shell, const Values& words);
Shells run_comparison(Shell shell, const Statement& comparison);

// assignments.cpp
void assign(Shell& shell, const std::string& name, const Value& value);
void assign(Shell& shell, const Assignment& assignment);
void assign_item(Shell& shell, const std::string& name, const Value& index, const Value& value);
void assign_list(Shell& shell, const std::string& name, const Values& values);
inline constexpr std::string_view declaring = "export declare readonly local typeset";
Shells declare(Shell&& shell, const std::string& command, const std::vector<Word>& words);
Shells unset(Shell shell, const Values& words);

// commands.cpp
Shells run_simple(Shell&& shell, const Statement& statement);
void define(Shell& shell, const std::string& name, const Statement* body);
void set_arguments(Shell& shell, Values arguments);
bool is_function(const Shell& shell, const std::string& name);
Shells run_builtin_or_program(Shell&& shell, const Values& words);

// builtins.cpp
using Builtin = Shells (*)(Shell, const Values&);
Builtin find_builtin(const std::string& name);
bool set_option(Settings& settings, const std::string& name, bool on);
Shells not_followed(Shell shell, const Values& words);
std::string take_options(Values& words);

// input.cpp
Shells read_input(Shell shell, const Values& words);

// folders.cpp
Shells cd(Shell shell, const Values& words);
Shells pushd_or_popd(Shell shell, const Values& words);
// For `env -C` and `srun --chdir`.
Value folder_to_start_in(const Shell& shell, const std::string& shown_name);
void make_folder(Shell& shell, const Value& path, bool with_parents);
bool is_made(const Shell& shell, const Value& path);

// modules.cpp
Shells module(Shell shell, const Values& words);
// A list that has more than the limit is not worth the time that the first of them would take.
void foresee_module_lines(Progress& progress, const Statement& list);
// `module load` and names that are spelt out.
bool is_plain_load(const Statement& statement);
// Such lines as one, if that comes to the same on each way. The module system takes longer for each module
// that is loaded already, so line after line would cost the square of their number.
std::optional<Values> as_one_load(const Shells& shells, std::span<const Statement> lines);
Shells source_system_file(Shell shell, const std::string& path);
void import_function(Shell& shell, const std::string& name, const std::string& text);
bool is_module_setup(const std::string& path);
void set_up_modules(Shell& shell);

// environments.cpp and conda.cpp
Shells source(Shell shell, const Values& words);
Shells conda(Shell shell, const Values& words);
std::optional<Shells> ask_conda(Shell& shell, const Values& words);
void set_up_conda(Shell& shell, const std::string& root);
Shells enter_conda(Shell shell, const Value& name);
Shells leave_conda(Shell shell);
std::string root_of_conda(const Shell& shell);
Shells read_startup_files(Shell shell, bool is_login);

// conda_hook.cpp
// What the hook activates as it ends, as a word of the text that it prints for `eval`: "base", "nothing",
// "either" of those, or "another".
std::string ending_of_hook(const Shell& shell, const std::string& root);
Shells end_hook(Shell shell, const std::string& ending);
// Both ways: the hook has activated its base, or has not.
Shells after_hook(Shell shell);

// other_programs.cpp
void note_programs(Shell& shell, const Values& words);

// file_system.cpp
struct Found {
    std::optional<std::string> path;
    std::optional<Reason> doubt;
};
Value path_of(const Shell& shell, const Value& name);
Found find_on_path(const Shell& shell, const std::string& name);
// Unlike a command, a file for `source` or a shell need not be executable.
Value find_sourced(const Shell& shell, const Value& name);
void note_write(Shell& shell, const Value& name, bool is_one_file = false, const Value& origin = {});
void note_removal(Shell& shell, const Value& name);
void note_new_mode(Shell& shell, const Value& name, bool may_add_x, bool is_recursive = false);
bool may_get_new_mode(const Shell& shell, const std::string& path);
std::string writer_of(const Shell& shell, const std::string& path);
// Null unless the script has written it with a text that is kept in Shell::files.
const Variable* written_file(const Shell& shell, const std::string& path);
Result<Value> text_of_script(Shell& shell, const std::string& path, std::size_t limit);
// Whether the file may have come by the time that the line runs, though it is missing now.
bool may_be_made(const Shell& shell, const std::string& path);
// Whether the script has put a missing folder on that search path, after a program that may have made it.
bool may_be_unpacked(const Shell& shell, const std::string& variable, const std::string& folder);
std::optional<bool> test_file(Shell& shell, const std::string& sign, const Value& name);
// Whether what is at `path` here may be taken for what the job will see. If so, the reading rests on it.
bool looks_at(const Shell& shell, const std::string& path);
// Whether this way supposes that it has come. Code is taken as it is now, so such a way cannot run it.
bool is_supposed(const Shell& shell, const std::string& path);
void rest_on(const Shell& shell, const std::string& path);

// copies.cpp
void log_write(const Shell& shell, const Value& path, const Value& origin);
void log_folder(const Shell& shell, const Value& path);
bool is_new_folder(const Shell& shell, const Value& path);
// Whether the script copies something to it, into it, or to a folder above it.
bool is_among_copies(const Shell& shell, const Value& folder);
// Of a file that is a copy, and that no line writes otherwise.
std::optional<std::string> original_of(Shell& shell, const Value& name);
// For the program, the script and the folder of a Python command, or the script of one in a container.
void turn_to_originals(Shell& shell, Values& words);

// utilities.cpp and output.cpp
std::optional<Shells> run_utility(Shell& shell, const Values& words);
std::optional<Shells> run_printer(Shell& shell, const Values& words);
Shells run_other_program(Shell shell, const Values& words, Reason reason, const std::string& why);
bool is_container_runtime(const std::string& name);
bool is_installer(const std::string& name);

// tidying.cpp
// What `find FOLDER -name PATTERN` removes, if that is all that it does.
std::optional<Value> removed_by_find(const Values& words);
// An everyday program with an option that writes, or one that runs only such programs.
bool is_chore(const Values& words);

// xargs.cpp
std::optional<Shells> run_xargs(const Shell& shell, const Values& words);

// pip.cpp
// Returns whether it may succeed.
bool run_pip(Shell& shell, const program::Program& program);

// new_venv.cpp
void make_venv(Shell& shell, const program::Program& program, const Values& arguments);

// steps.cpp
Shells run_step(const Shell& shell, const Values& words);
std::optional<Shells> run_mpi(const Shell& shell, const Values& words);

// shells.cpp
bool is_shell(const std::string& word);
Value first_folder(const Shell& parent);
// As one that `parent` starts begins.
Shell new_shell(const Shell& parent);
Shells run_shell(const Shell& parent, const Values& words, const std::optional<std::string>& text);
// For a child process that could do anything.
Shells cannot_follow(const Shell& shell, Reason reason, const std::string& why);

// programs.cpp and python.cpp
// The last of `words`, which code that takes plain strings has passed on as `rest`.
Values as_values(const Strings& rest, const Values& words);
Shells run_program(Shell shell, const Values& words);
// Of a file that is certainly not there.
Shells run_absent(Shell shell, const std::string& path, const Value& name);
// Gives them their words and environments.
void finish_commands(Progress& progress);
// A variable that Python cannot be judged without, and whose value is unknown; else empty.
std::string unknown_to_python(const Shell& shell);
bool mentions_python(const Values& words);
Shells run_python(Shell shell, Values words, program::Program program);
Shells run_unjudged_python(Shell shell, const Values& words, Reason reason, const std::string& why);

}  // namespace torch_env::batch
