#include "program/trial.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "core/files.hpp"
#include "core/secrets.hpp"
#include "program/probe.hpp"
#include "program/scratch.hpp"

namespace torch_env::program {
namespace {

// ld.so counts these from the working directory, which the trial leaves.
void anchor_library_path(Environment& environment, const std::string& directory) {
    const std::string value = environment.get("LD_LIBRARY_PATH");
    if (value.empty()) {
        return;
    }
    Strings folders = split(value, ':', Empty::keep);
    for (std::string& folder : folders) {
        folder = folder.starts_with('$') ? folder : join_path(directory, folder.empty() ? "." : folder);
    }
    environment.set("LD_LIBRARY_PATH", join(folders, ":"));
}

// Importing mpi4py must not take this task's place among the ranks, and wait for the others.
void leave_ranks(Environment& environment) {
    for (const auto& variable : Environment::Variables(environment.variables())) {
        if (variable.first.starts_with("PMI_") || variable.first.starts_with("PMIX_")) {
            environment.unset(variable.first);
        }
    }
    environment.set("MPI4PY_RC_INITIALIZE", "0");
}

Result<ProcessOutcome> take_steps(const Program& program, const Interpreter& interpreter,
                                  const Environment& environment, const std::vector<Step>& steps,
                                  Deadline deadline) {
    const Scratch scratch(environment);
    if (scratch.path().empty()) {
        return system_failure("a temporary folder for the trial", errno);
    }
    Strings words;
    const auto add_list = [&words](const Strings& list) {
        words.push_back(std::to_string(list.size()));
        words.insert(words.end(), list.begin(), list.end());
    };
    const std::string torch = interpreter.torch ? interpreter.torch->folder : "";
    const Target& target = program.python_code();
    add_list({scratch.path(), torch,
              join_path(program.directory, target.type == Target::Type::script ? target.text : "-c")});
    Strings path = interpreter.path;
    if (torch.empty() || parent_path(torch) != interpreter.script_folder) {
        std::erase(path, interpreter.script_folder);
    }
    add_list(path);
    for (const Step& step : steps) {
        add_list(step.words);
    }
    ProcessRequest request =
        probe_request(program, environment, "torch_env_probe.trial", "take_steps", words);
    anchor_library_path(request.environment, program.directory);
    leave_ranks(request.environment);
    return run_process(request, deadline);
}

}  // namespace

Trial::Trial(const Program& program, const Interpreter& interpreter, const Environment& environment,
             const std::vector<Step>& steps, Deadline deadline) {
    std::ranges::copy_if(steps, std::back_inserter(steps_),
                         [this](const Step& step) { return std::ranges::count(steps_, step) == 0; });
    if (const auto outcome = take_steps(program, interpreter, environment, steps_, deadline)) {
        read(*outcome);
        // A package's message may quote any variable.
        const Environment seen = program.environment(environment);
        for (StepResult& result : results_) {
            for (std::string& error : result.errors) {
                error = without_secrets(error, seen);
            }
        }
    } else {
        unfinished_.doubt = outcome.error().message;
    }
}

void Trial::read(const ProcessOutcome& outcome) {
    bool started = false;
    StepResult fault{StepResult::Outcome::failed};
    Strings blame;
    for (const Record& record : read_records(outcome.output).value_or(std::vector<Record>())) {
        started = started || record.is("started");
        if (record.is("withheld") && fault.outcome == StepResult::Outcome::failed) {
            fault = {StepResult::Outcome::in_doubt, record.text(1)};
        } else if (record.is("passed")) {
            results_.push_back({.outcome = StepResult::Outcome::passed, .answer = record.text(1)});
        } else if (record.is("blame")) {
            blame = record.rest(1);
        } else if (record.is("failed")) {
            results_.push_back({fault.outcome, fault.doubt, "", record.rest(2), record.text(1)});
            results_.back().blame = std::exchange(blame, {});
        }
    }
    unfinished_.doubt = fmt::format("the confirming import {}", outcome.ending());
    // A kill comes from outside, and says nothing about the step.
    const bool died = started && !outcome.timed_out && outcome.signal != SIGKILL && outcome.signal != SIGTERM;
    if (died && results_.size() < steps_.size()) {
        const Strings lines = split(outcome.errors, '\n');
        const std::string ending = fmt::format("Python {}", outcome.ending());
        fault.errors = {lines.empty() ? ending : fmt::format("{} ({})", lines.back(), ending),
                        outcome.errors};
        fault.died = true;
        fault.signal = outcome.signal;
        results_.push_back(fault);
    }
}

const StepResult& Trial::result(const Step& step) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(steps_, step) - steps_.begin());
    return index < std::min(results_.size(), steps_.size()) ? results_[index] : unfinished_;
}

}  // namespace torch_env::program
