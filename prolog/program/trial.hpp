// The one way to ask the real thing: steps, taken in the job's interpreter, that leave no trace.
#pragma once

#include "program/interpreter.hpp"

namespace torch_env::program {

// Each kind is a method of Steps in python/torch_env_probe/trial.py, and a line here.
struct Step {
    Strings words;  // the method, and its arguments

    // MODULE, or MODULE:NAME
    static Step import_module(const std::string& subject) { return {{"import_module", subject}}; }
    // Makes the trial fit for sound jobs. `require` and `lack` come after it.
    static Step watch(const std::string& script_folder) { return {{"watch", script_folder}}; }
    // An import whose failure is explained, and ends the trial unless the guard caused it.
    static Step require(const std::string& subject) { return {{"require", subject}}; }
    static Step lack(const std::string& library, Strings files) {
        files.insert(files.begin(), {"lack", library});
        return {files};
    }
    static Step list_libraries() { return {{"list_libraries"}}; }
    static Step find_module(const std::string& module) { return {{"find_module", module}}; }
    static Step stand_in(const std::string& module, const std::string& file) {
        return {{"stand_in", module, file}};
    }
    static Step load_library(const std::string& file) { return {{"load_library", file}}; }
    static Step preflight(const std::string& plan, const std::string& companion) {
        return {{"preflight", plan, companion}};
    }
    static Step cudnn_version() { return {{"cudnn_version"}}; }

    bool operator==(const Step&) const = default;
};

struct StepResult {
    enum class Outcome {
        passed,
        failed,
        in_doubt,  // it failed after something had been withheld, which proves nothing
        unfinished,
    };
    Outcome outcome = Outcome::unfinished;
    std::string doubt;   // a clause saying why it is in doubt, or unfinished
    std::string answer;  // what a step that passed returned
    Strings errors;      // the exception, then those behind it; or how the process died, then its last words
    std::string absent;  // the module, or MODULE:NAME, whose absence was the error
    bool died = false;
    int signal = 0;
    Strings blame;  // of a `require` that failed: see python/torch_env_probe/blame.py

    bool finished() const { return outcome != Outcome::unfinished; }
    bool failed() const { return !errors.empty(); }  // in doubt or not
};

class Trial {
  public:
    // Takes each step once, in order, in one child that has the job's flags, environment and sys.path, less
    // the script's own folder. Its working directory and home are an empty folder, which is removed
    // afterwards. The user's code is never run, and no process that a package starts outlives the trial.
    Trial(const Program& program, const Interpreter& interpreter, const Environment& environment,
          const std::vector<Step>& steps, Deadline deadline);

    // A step that was not asked for is unfinished too.
    const StepResult& result(const Step& step) const;
    const std::string& why_unfinished() const { return unfinished_.doubt; }

  private:
    void read(const ProcessOutcome& outcome);

    std::vector<Step> steps_;
    std::vector<StepResult> results_;
    StepResult unfinished_;
};

}  // namespace torch_env::program
