#include "imports/attempt.hpp"

#include <sys/stat.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "core/files.hpp"
#include "core/secrets.hpp"
#include "imports/progress.hpp"

namespace torch_env::imports {
namespace {

using program::Certainty;
using program::Statement;
using program::Step;
using program::StepResult;

bool is_required(const Statement& statement) {
    return statement.certainty != Certainty::guarded;
}

// A pass counts only these, since the others are no part of its state.
bool is_counted(const Statement& statement) {
    return statement.variable.empty() && is_required(statement);
}

// Less the first `skipped` of the required imports.
std::vector<Step> steps_of(const program::Interpreter& python, const Setting& setting, bool with_guarded,
                           std::size_t skipped = 0) {
    std::vector<Step> steps{Step::watch(python.script_folder)};
    steps.insert(steps.end(), setting.lacks.begin(), setting.lacks.end());
    std::size_t count = 0;
    for (const Statement& statement : python.script.statements) {
        if (!statement.variable.empty()) {
            steps.push_back({statement.variable});
        } else if (is_required(statement)) {
            if (++count > skipped) {
                steps.push_back(Step::require(statement.subject));
            }
        } else if (with_guarded) {
            steps.push_back(Step::import_module(statement.subject));
        }
    }
    steps.push_back(Step::list_libraries());
    return steps;
}

// Every installer changes the time of the folder that it installs into.
std::string state_of(const Job& job, const Setting& setting) {
    const program::Interpreter& python = *job.own_interpreter();
    Strings parts = job.program.flags;
    std::set<std::string> places{python.executable, python.prefix + "/conda-meta", "/etc/ld.so.cache"};
    for (const program::Distribution& distribution : python.distributions) {
        places.insert(distribution.site);
    }
    for (const program::Import& import : python.script.imports) {
        places.insert(import.location);
    }
    const Environment environment = job.program.environment(setting.environment);
    std::ranges::copy(environment.list("LD_LIBRARY_PATH"), std::inserter(places, places.end()));
    // A sweep writes into these, and may have a folder for each job.
    places.erase(python.script_folder);
    places.erase(job.program.directory);
    for (const std::string& place : places) {
        struct stat status {};
        stat(place.c_str(), &status);
        parts.push_back(
            fmt::format("{} {} {} {}", place, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
    }
    std::ranges::remove_copy(setting.path, std::back_inserter(parts), python.script_folder);
    for (const auto& [name, value] : environment.variables()) {
        if (steers_imports(name, python.script)) {
            parts.push_back(fmt::format("{}={}", name, value));
        }
    }
    for (const Step& step : steps_of(python, setting, false)) {
        parts.push_back(step == Step::watch(python.script_folder) ? "" : join(step.words, " "));
    }
    return join(parts, "\n");
}

// A package's message may quote any variable.
std::string without_secrets(std::string text, const Job& job, const Environment& environment) {
    Environment all = environment;
    for (const Statement& statement : job.own_interpreter()->script.statements) {
        if (statement.variable.size() == 3) {
            all.set(statement.variable[1], statement.variable[2]);
        }
    }
    return torch_env::without_secrets(std::move(text), all);
}

Blame read_blame(const StepResult& result, const program::Interpreter& python) {
    constexpr std::size_t first_party = 9;
    const Strings& fields = result.blame;
    if (fields.size() < first_party) {
        return {.error = result.errors.front(),
                .of_host = "a crash may be due to this host's hardware or limits",
                .unlike = contains(result.errors.back(), "MPI") ? "a trial does not start MPI" : "",
                .stopped = result.doubt};
    }
    Blame blame{0,         fields[0], fields[1], fields[2], fields[3],
                fields[4], fields[5], fields[6], fields[7], fields[8]};
    for (std::size_t i = first_party; i + 2 < fields.size(); i += 3) {
        const auto found = std::ranges::find_if(python.distributions, [&](const program::Distribution& each) {
            return each.metadata == fields[i + 1];
        });
        const auto* const known =
            found != python.distributions.end() ? &*found : python.distribution(fields[i]);
        Party& party = i == first_party ? blame.provider : blame.importers.emplace_back();
        party = {fields[i], known != nullptr ? std::optional(*known) : std::nullopt,
                 split(fields[i + 2], ' ')};
    }
    return blame;
}

std::string out_of_time(const Job& job) {
    return fmt::format("the time for trying imports, at most {:g} s, ran out",
                       std::chrono::duration<double>(time_for_imports(job.lua())).count());
}

// It goes on from where `earlier` ends.
Attempt run_trial(const Job& job, const Setting& setting, bool with_guarded, const Pass& earlier,
                  Deadline deadline) {
    const program::Interpreter& python = *job.own_interpreter();
    program::Interpreter tried = python;
    tried.path = setting.path;
    const program::Trial trial(job.program, tried, setting.environment,
                               steps_of(python, setting, with_guarded, earlier.done), deadline);
    Attempt attempt{earlier};
    attempt.pass.libraries = split(trial.result(Step::list_libraries()).answer, '\n');
    std::size_t count = 0;
    for (const Statement& statement : python.script.statements) {
        if (!is_counted(statement) || ++count <= earlier.done) {
            continue;
        }
        const StepResult& result = trial.result(Step::require(statement.subject));
        attempt.reached = static_cast<std::size_t>(&statement - python.script.statements.data());
        if (result.outcome == StepResult::Outcome::passed) {
            attempt.pass.done = count;
            continue;
        }
        const std::string module = statement.subject.substr(0, statement.subject.find(':'));
        if (!result.finished()) {
            attempt.late = deadline.passed() ? fmt::format("{} at {}", out_of_time(job), module)
                                             : fmt::format("{} could not be tried: {}", module, result.doubt);
            break;
        }
        // If it was the guard that stopped this import, the trial has gone on.
        if (result.blame.size() < 2 || result.blame.front() != "stopped") {
            Blame& blame = attempt.failure.emplace(read_blame(result, python));
            blame.statement = attempt.reached;
            blame.error = without_secrets(blame.error, job, job.program.environment(setting.environment));
            break;
        }
        attempt.pass.done = count;
        if (attempt.pass.gap.empty()) {
            attempt.pass.gap = fmt::format("{} was not imported: {}", module, result.blame[1]);
        }
    }
    return attempt;
}

}  // namespace

std::chrono::milliseconds time_for_imports(Lua& lua) {
    const Json seconds = lua.call("torch_env.site.config", "import_seconds", Json::array()).value_or(Json(0));
    return std::chrono::milliseconds(static_cast<long>(seconds.get<double>() * 1000));
}

bool steers_imports(const std::string& name, const program::Script& script) {
    const auto is_of_package = [lower = to_lower(name)](const program::Import& import) {
        return lower.starts_with(to_lower(import.name) + '_');
    };
    return name == "PATH" || name.starts_with("PYTHON") || name.starts_with("LD_") ||
           name.starts_with("USE_") || name.ends_with("_HOME") || name.ends_with("BACKEND") ||
           name.ends_with("IMPLEMENTATION") || name.ends_with("_GL") || name.ends_with("_LAYER") ||
           std::ranges::any_of(script.imports, is_of_package);
}

Attempt attempt_imports(const Job& job, const Setting& setting) {
    // Every kind of node asks, and a script's commands and their fixes share the time.
    static std::map<std::string, Attempt> failed;
    static std::chrono::milliseconds spent{0};

    const std::string state = state_of(job, setting);
    const auto& statements = job.own_interpreter()->script.statements;
    const Pass earlier = recall(state).value_or(Pass{});
    if (earlier.done >= static_cast<std::size_t>(std::ranges::count_if(statements, is_counted))) {
        return {earlier};
    }
    const std::string key =
        fmt::format("{}{}{}", state, statements.size(), join(job.own_interpreter()->script.files, ""));
    if (const auto known = failed.find(key); known != failed.end()) {
        return known->second;
    }
    const Deadline& whole = job.request.deadline;
    const auto time = std::min(time_for_imports(job.lua()) - spent, whole.left() * 3 / 4);
    const Deadline deadline = whole.capped(time);
    if (deadline.passed()) {
        return {.late = out_of_time(job)};
    }
    const Progress progress;
    Attempt attempt = run_trial(job, setting, false, earlier, deadline);
    // An import that was left out, as passed or as under `try`, may be the one that mends those after it.
    if (attempt.failure &&
        (earlier.done > 0 ||
         std::any_of(statements.data(), statements.data() + attempt.failure->statement,
                     [](const Statement& one) { return !is_required(one) && one.variable.empty(); }))) {
        attempt = run_trial(job, setting, true, {}, deadline);
    }
    spent += time - deadline.left();
    if (attempt.failure) {
        failed.emplace(key, attempt);
    } else if (attempt.pass.done > earlier.done) {
        remember(state, attempt.pass);
    }
    return attempt;
}

}  // namespace torch_env::imports
