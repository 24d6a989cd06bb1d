#include "program/confirm.hpp"

#include <algorithm>
#include <utility>

#include "core/files.hpp"
#include "program/trial.hpp"

namespace torch_env::program {
namespace {

using Outcome = StepResult::Outcome;

// An installed package may have put a folder on the path or a finder in place, and so provided the module.
// A part of the user's own package cannot be tried without running the user's code.
bool needs_trial(const Problem& problem) {
    const bool is_top_level = problem.subject.find_first_of(".:") == std::string::npos;
    return problem.type == Problem::Type::missing_import && problem.certainty != Certainty::guarded &&
           (problem.guessed || (is_top_level && problem.earlier > 0));
}

Step step_for(const Problem& problem) {
    return problem.guessed ? Step::import_module(problem.subject) : Step::find_module(problem.subject);
}

std::vector<Step> steps_for(const Script& script, const Strings& suspects) {
    std::vector<Step> order;
    std::size_t done = 0;
    const auto advance_to = [&](std::size_t end) {
        for (; done < std::min(end, script.import_order.size()); ++done) {
            order.push_back(Step::import_module(script.import_order[done]));
        }
    };
    for (const Problem& problem : script.problems) {
        if (needs_trial(problem)) {
            advance_to(problem.earlier);
            order.push_back(step_for(problem));
        }
    }
    for (const Import& import : script.imports) {
        if (import.certainty != Certainty::guarded &&
            (!import.unmet.empty() || contains(suspects, import.name))) {
            for (const std::string& module : import.modules) {
                const auto place = std::ranges::find(script.import_order, module);
                advance_to(static_cast<std::size_t>(place - script.import_order.begin()) + 1);
            }
        }
    }
    return order;
}

std::string first_error(const StepResult& result) {
    return result.failed() ? result.errors.front().substr(0, result.errors.front().find('\n')) : "";
}

// Why the trial proves nothing about the problem, if it does not.
std::string doubt_about(const Problem& problem, const Trial& trial, const Script& script) {
    const StepResult& result = trial.result(step_for(problem));
    if (!result.finished() || result.died) {
        return "importing the packages before it did not finish";
    }
    const bool is_absent = result.outcome == Outcome::failed && result.absent == problem.subject;
    for (std::size_t i = 0; is_absent && i < std::min(problem.earlier, script.import_order.size()); ++i) {
        if (trial.result(Step::import_module(script.import_order[i])).failed()) {
            return fmt::format("{} comes first, and could not be imported here", script.import_order[i]);
        }
    }
    return result.doubt;
}

// Returns whether the problem stands. It does not if something provides the module, or its package fails.
bool judge(Problem& problem, const Trial& trial, const Script& script) {
    if (const std::string doubt = doubt_about(problem, trial, script); !doubt.empty()) {
        problem.certainty = problem.guessed ? Certainty::guarded : Certainty::likely;
        problem.doubt = problem.doubt.empty() ? doubt : problem.doubt;
        return true;
    }
    problem.confirmed = trial.result(step_for(problem)).absent == problem.subject;
    return problem.confirmed;
}

// The trial runs without the script's folder, so what is in there is not really absent.
bool is_own_module(const std::string& module, const Interpreter& interpreter) {
    const std::string stem = join_path(interpreter.script_folder, top_module(module));
    return exists(stem) || exists(stem + ".py");
}

void note_failure(Import& import, const Trial& trial, const Interpreter& interpreter, Script& script) {
    for (const std::string& module : import.modules) {
        const StepResult& result = trial.result(Step::import_module(module));
        if (result.finished()) {
            import.error =
                result.outcome == Outcome::in_doubt ? std::nullopt : std::optional(first_error(result));
        }
        if (!result.failed()) {
            continue;
        }
        const std::string& absent = result.absent;
        if (import.error && !import.unmet.empty() && !absent.empty() && !contains(absent, ".") &&
            !is_own_module(absent, interpreter)) {
            script.problems.push_back({.type = Problem::Type::missing_import,
                                       .certainty = import.certainty,
                                       .place = import.place,
                                       .subject = absent,
                                       .message = fmt::format("No module named '{}'", absent),
                                       .confirmed = true,
                                       .required_by = import.name});
        }
        return;
    }
}

void try_shadows(const Program& program, const Interpreter& interpreter, const Environment& environment,
                 const Strings& suspects, Deadline deadline, Script& script) {
    const Import* const torch = script.import_of("torch");
    if (torch == nullptr || torch->certainty != Certainty::certain) {
        return;
    }
    for (Problem& problem : script.problems) {
        if (problem.type != Problem::Type::shadowed_module || !contains(suspects, problem.subject)) {
            continue;
        }
        // If torch fails with a stand-in that has all the names of the user's file, it does with the file.
        const Step import = Step::import_module("torch");
        const Trial trial(program, interpreter, environment,
                          {Step::stand_in(problem.subject, problem.place.file), import}, deadline);
        if (const std::string error = first_error(trial.result(import));
            contains(error, fmt::format("'{}'", problem.subject))) {
            problem.certainty = Certainty::certain;
            problem.confirmed = true;
            problem.message = error;
            return;
        }
    }
}

}  // namespace

Script confirm_imports(const Program& program, const Interpreter& interpreter, const Environment& environment,
                       const Strings& suspects, Deadline deadline) {
    Script script = interpreter.script;
    try_shadows(program, interpreter, environment, suspects, deadline, script);
    const std::vector<Step> steps = steps_for(script, suspects);
    if (steps.empty()) {
        return script;
    }
    const Trial trial(program, interpreter, environment, steps, deadline);
    for (Problem problem : std::exchange(script.problems, {})) {
        if (!needs_trial(problem) || judge(problem, trial, script)) {
            script.problems.push_back(std::move(problem));
        }
    }
    for (Import& import : script.imports) {
        note_failure(import, trial, interpreter, script);
    }
    return script;
}

}  // namespace torch_env::program
