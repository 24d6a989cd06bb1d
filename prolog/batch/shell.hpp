// The follower behind batch/reading.hpp, spread over the four files named below.
#pragma once

#include <set>

#include "batch/activation.hpp"
#include "batch/reading.hpp"
#include "batch/syntax.hpp"
#include "batch/variables.hpp"

namespace torch_env::batch {

// What the shells of one script share.
struct Progress {
    const Tools& tools;
    Reading reading;
    Strings written;  // the names of files that lines have written
    std::string remark;
    int statements = 0;
    int depth = 0;
};

struct Outcome {
    using Commands = std::vector<std::size_t>;  // indexes into Reading::commands

    std::optional<bool> succeeded = true;  // unset: not known
    Commands failing;                      // those whose failure would be this statement's
    Commands aborting;                     // those of them that `set -e` would act on
};

// A copy is a subshell.
class Shell {
  public:
    Shell(Progress& progress, Variables variables, std::string directory)
        : progress_(&progress), variables_(std::move(variables)), directory_(std::move(directory)) {}

    Outcome run_program(Strings words);
    Outcome run_script(const Strings& words, const std::string& text);

  private:
    enum class Flow { on, returned, exited };

    // control.cpp
    Outcome run(const Statement& statement);
    Outcome run_whole(const Statement& statement);
    Outcome run_text(const std::string& text, const std::string& file);
    Outcome run_list(const Statement& list);
    Outcome run_tested(const Statement& statement);
    Outcome run_chain(const Statement& chain);
    Outcome run_pipeline(const Statement& pipeline);
    Outcome run_condition(const Statement& condition);
    Outcome run_choice(const Statement& choice);
    Outcome run_for_each(const Statement& loop);
    Outcome pass_over(const Statement& statement);
    bool can_pass_over(const Statement& statement);
    void note_redirections(const Statement& statement);
    // `why` goes into reports, and any expanded word may be a secret: the line's number stands for those.
    Outcome stop(const std::string& why);
    // How a reason may name a command: as the script itself spells it, or not at all.
    std::string named(const std::string& command) const;
    bool goes_on() const { return flow_ == Flow::on && progress_->reading.stop.empty(); }

    // builtins.cpp
    Outcome run_simple(const Statement& statement);
    Outcome run_words(const Strings& words);
    Strings fields_of(const std::vector<Word>& words);
    std::string text_of(const Word& word);
    std::string substitute(const Statement& commands);
    void assign(const std::string& assignment, bool exports);
    Outcome declare(const Strings& words);
    Outcome set_options(const Strings& words);
    Outcome change_directory(const Strings& words);
    Outcome leave(const Strings& words);

    // environments.cpp
    Outcome source(const Strings& words);
    Outcome source_file(const std::string& path, const Strings& arguments);
    Outcome module(const Strings& words);
    Outcome conda(const Strings& words);
    Outcome activate(const Result<Activation>& activation);
    Outcome source_system_file(const std::string& path);
    void apply(const Effect& effect);
    std::string conda_output(const Strings& words);
    void read_startup_files(bool is_login);

    // programs.cpp
    Outcome run_shell(const Strings& words, const std::optional<std::string>& text);
    Outcome note_command(const Strings& words);

    Progress* progress_;
    Variables variables_;
    std::string directory_;
    program::Place place_;
    Strings literals_;  // the words of the present line that need no expansion
    Flow flow_ = Flow::on;
    Outcome last_;
    Outcome::Commands fatal_;  // those whose failure would end this shell

    bool is_bash_ = true;
    bool errexit_ = false;
    bool pipefail_ = false;
    bool allexport_ = false;
    bool in_sourced_file_ = false;
    bool in_step_ = false;
    bool without_devices_ = false;
    std::set<std::string> functions_;  // that stand in for commands, and that we cannot follow
    bool has_module_ = false;
    bool has_conda_ = false;  // as a function: only that can activate
    std::string conda_root_;
    bool python_is_uncertain_ = false;  // conda's hook may have activated its base, by settings of its own
    std::optional<std::string> path_before_venv_;
};

}  // namespace torch_env::batch
