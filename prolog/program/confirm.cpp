#include "program/confirm.hpp"

#include <algorithm>
#include <utility>

#include "core/files.hpp"
#include "program/probe.hpp"
#include "program/trial.hpp"

namespace torch_env::program {
namespace {

struct Attempt {
    std::string error;   // empty if it worked
    std::string absent;  // the module, or MODULE:NAME, whose absence was the error
    std::string doubt;   // a clause, if it failed after something had been withheld
};
using Attempts = std::map<std::string, Attempt>;

// An installed package may have put a folder on the path or a finder in place, and so provided the module.
// A part of the user's own package cannot be tried without running the user's code.
bool needs_trial(const Problem& problem) {
    const bool is_top_level = problem.subject.find_first_of(".:") == std::string::npos;
    return problem.type == Problem::Type::missing_import && problem.certainty != Certainty::guarded &&
           (problem.guessed || (is_top_level && problem.earlier > 0));
}

std::string trial_step(const Problem& problem) {
    return fmt::format("{}{}", problem.guessed ? "" : "?", problem.subject);
}

Strings trial_order(const Script& script, const Strings& suspects) {
    Strings order;
    std::size_t done = 0;
    const auto advance_to = [&](std::size_t end) {
        for (; done < std::min(end, script.import_order.size()); ++done) {
            order.push_back(script.import_order[done]);
        }
    };
    for (const Problem& problem : script.problems) {
        if (needs_trial(problem)) {
            advance_to(problem.earlier);
            order.push_back(trial_step(problem));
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

// The user's file is not run: a stand-in has those of the real module's names that the file mentions. If
// torch cannot be imported even so, it cannot with the file.
Strings stand_in_steps(const Problem& shadow) {
    return {fmt::format("!{}:{}", shadow.subject, shadow.place.file), "torch"};
}

Attempts try_imports(const Program& program, const Interpreter& interpreter, const Environment& environment,
                     const Strings& order, Deadline deadline) {
    const Target& target = program.python_code();
    Strings arguments{join_path(program.directory, target.type == Target::Type::script ? target.text : "-c")};
    arguments.insert(arguments.end(), order.begin(), order.end());
    const auto outcome = run_trial(program, interpreter, environment, "confirm", arguments, deadline);
    Attempts attempts;
    std::string withheld;
    for (const Record& record :
         read_records(outcome ? outcome->output : "").value_or(std::vector<Record>())) {
        if (record.is("withheld") && withheld.empty()) {
            withheld = record.text(1);
        } else if (record.is("tried")) {
            attempts.emplace(record.text(1),
                             Attempt{record.text(2), record.text(3), record.text(2).empty() ? "" : withheld});
        }
    }
    return attempts;
}

void cast_doubt(Problem& problem, std::string doubt) {
    problem.certainty = problem.guessed ? Certainty::guarded : Certainty::likely;
    problem.doubt = problem.doubt.empty() ? std::move(doubt) : problem.doubt;
}

// Returns whether the problem stands.
bool judge(Problem& problem, const Attempts& attempts, const Script& script) {
    const auto attempt = attempts.find(trial_step(problem));
    if (attempt == attempts.end()) {
        cast_doubt(problem, "importing the packages before it did not finish");
        return true;
    }
    if (!attempt->second.doubt.empty()) {
        cast_doubt(problem, attempt->second.doubt);
        return true;
    }
    if (attempt->second.absent != problem.subject) {
        return false;  // something provides it, or the fault is its package's
    }
    for (std::size_t i = 0; i < std::min(problem.earlier, script.import_order.size()); ++i) {
        const std::string& module = script.import_order[i];
        if (attempts.contains(module) && !attempts.at(module).error.empty()) {
            cast_doubt(problem, fmt::format("{} comes first, and could not be imported here", module));
            return true;
        }
    }
    problem.confirmed = true;
    return true;
}

// The trial runs without the script's folder, so what is in there is not really absent.
bool is_users_own(const std::string& module, const Interpreter& interpreter) {
    const std::string stem =
        join_path(interpreter.script_folder, module.substr(0, module.find_first_of(".:")));
    return exists(stem) || exists(stem + ".py");
}

void note_failure(Import& import, const Attempts& attempts, const Interpreter& interpreter, Script& script) {
    for (const std::string& module : import.modules) {
        const auto attempt = attempts.find(module);
        if (attempt == attempts.end()) {
            continue;
        }
        if (!attempt->second.doubt.empty()) {
            import.error.reset();
            return;
        }
        import.error = attempt->second.error;
        if (import.error->empty()) {
            continue;
        }
        const std::string& absent = attempt->second.absent;
        if (!import.unmet.empty() && !absent.empty() && !contains(absent, ".") &&
            !is_users_own(absent, interpreter)) {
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
        Attempts attempts = try_imports(program, interpreter, environment, stand_in_steps(problem), deadline);
        if (const std::string& error = attempts["torch"].error;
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
    const Strings order = trial_order(script, suspects);
    if (order.empty()) {
        return script;
    }
    const Attempts attempts = try_imports(program, interpreter, environment, order, deadline);
    for (Problem problem : std::exchange(script.problems, {})) {
        if (!needs_trial(problem) || judge(problem, attempts, script)) {
            script.problems.push_back(std::move(problem));
        }
    }
    for (Import& import : script.imports) {
        note_failure(import, attempts, interpreter, script);
    }
    return script;
}

}  // namespace torch_env::program
