// Lists, chains, pipelines, branches and subshells.
#include <algorithm>
#include <utility>

#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

using Type = Statement::Type;

constexpr long most_statements = 60'000;
constexpr std::size_t most_bytes = std::size_t{16} << 20U;
constexpr int deepest_scripts = 16;
constexpr int deepest_statements = 400;
constexpr const char* task_id = "SLURM_ARRAY_TASK_ID";

// Moves out those that do not go on.
void set_aside(Shells& shells, Shells& ended) {
    if (!std::ranges::all_of(shells, &Shell::goes_on)) {
        for (Shell& shell : std::exchange(shells, {})) {
            (shell.goes_on() ? shells : ended).push_back(std::move(shell));
        }
        ended = settle(std::move(ended));
    }
}

Shells heed_failure(Shell shell, bool had_trap) {
    const Context& at = shell.progress->at;
    const Settings settings = shell.settings;
    const bool is_trapped = had_trap && settings.on_error.is_empty() != true && !at.in_trap &&
                            (settings.errtrace || at.functions <= settings.depth_of_on_error);
    if (at.is_tested || !shell.goes_on() || shell.succeeded() == true || !(settings.errexit || is_trapped)) {
        return only(std::move(shell));
    }
    Sides sides = by_status(only(std::move(shell)));
    for (Shell& failed :
         is_trapped ? run_trap(sides.failed[0], settings.on_error) : std::move(sides.failed)) {
        if (failed.goes_on() && failed.settings.errexit) {
            end_shell(failed, failed.status);
        }
        sides.succeeded.push_back(std::move(failed));
    }
    return std::move(sides.succeeded);
}

Shells run_list(Shells shells, const Statement& list) {
    foresee_module_lines(*shells[0].progress, list);
    Shells ended;
    auto past_loads = list.parts.begin();
    for (auto next = list.parts.begin(); next != list.parts.end() && !shells.empty(); ++next) {
        std::optional<Values> load;
        if (next >= past_loads) {
            past_loads = std::find_if_not(next, list.parts.end(), is_plain_load);
            load = as_one_load(shells, {next, past_loads});
        }
        if (load) {
            next = past_loads - 1;
            shells = each(std::move(shells), [&](Shell shell) { return module(std::move(shell), *load); });
        } else {
            shells = run(std::move(shells), *next);
        }
        set_aside(shells, ended);
    }
    append(shells, std::move(ended));
    return shells;
}

Shells run_chain(Shells shells, const Statement& chain) {
    Sides sides = by_status(run_tested(std::move(shells), chain.parts[0]));
    const bool is_both = chain.type == Type::both;
    Shells results = run(std::move(is_both ? sides.succeeded : sides.failed), chain.parts[1]);
    append(results, std::move(is_both ? sides.failed : sides.succeeded));
    append(results, std::move(sides.ended));
    return results;
}

Shells negated(Shell shell) {
    const std::optional<bool> succeeded = shell.succeeded();
    if (succeeded || !shell.usually_succeeds || !shell.goes_on()) {
        return with_outcome(std::move(shell), succeeded ? std::optional(!*succeeded) : std::nullopt);
    }
    Sides sides = by_status(only(std::move(shell)));
    append(sides.succeeded, std::move(sides.failed));
    return each(std::move(sides.succeeded), negated);
}

Shells run_condition(Shells shells, const Statement& condition) {
    const std::vector<Statement>& parts = condition.parts;
    Shells results;
    for (std::size_t index = 0; index + 1 < parts.size(); index += 2) {
        Sides sides = by_status(run_tested(std::move(shells), parts[index]));
        append(results, run(std::move(sides.succeeded), parts[index + 1]));
        append(results, std::move(sides.ended));
        shells = std::move(sides.failed);
    }
    const auto pass = [](Shell shell) { return with_status(std::move(shell), "0"); };
    append(results,
           parts.size() % 2 == 1 ? run(std::move(shells), parts.back()) : each(std::move(shells), pass));
    return results;
}

Shells run_choice(Shell shell, const Statement& choice) {
    const Value subject = expand_text(shell, choice.words[0]);
    Shells results;
    for (const Statement& branch : choice.parts) {
        std::optional<bool> is_taken = false;
        for (auto word = branch.words.begin(); word != branch.words.end() && is_taken != true; ++word) {
            const std::optional<bool> fits = matches(subject, expand_pattern(shell, *word));
            is_taken = fits == false ? is_taken : fits;
        }
        if (is_taken != false) {
            append(results, branch.parts.empty() ? with_status(shell, "0") : run(only(shell), branch));
        }
        if (is_taken == true) {
            return results;
        }
    }
    append(results, with_status(std::move(shell), "0"));
    return results;
}

Shells run_in_subshell(const Shell& shell, const Statement& statement) {
    const Scope scope(*shell.progress);
    scope.at.loops = 0;
    Shells children = run(only(subshell_of(shell)), statement);
    // If a word of a lone command cannot be expanded, bash may run its parent's trap on EXIT in the child.
    if (statement.type == Type::simple && shell.settings.on_exit.is_empty() != true) {
        Shells with_trap;
        for (const Shell& child : children) {
            if (child.flow == Shell::Flow::exited && child.succeeded() == false) {
                Shell& twin = with_trap.emplace_back(shell);
                twin.event = child.event;
                twin.status = child.status;
            }
        }
        append(children, std::move(with_trap));
    }
    return after_child(shell, std::move(children));
}

// Between stages, `output` is what is in the pipe.
Shells run_pipeline(const Shell& start, const Statement& pipeline) {
    Shells shells = with_status(start, "0");
    for (const Statement& stage : pipeline.parts) {
        const bool is_last = &stage == &pipeline.parts.back();
        shells = settle(each(std::move(shells), [&](Shell shell) {
            const Scope scope(*shell.progress);
            scope.at.input = &stage == &pipeline.parts.front() ? scope.at.input : shell.output;
            scope.at.captures = scope.at.captures || !is_last;
            shell.output = is_last ? start.output : Value();
            const Value earlier = std::exchange(shell.status, start.status);
            Shells results = run_in_subshell(shell, stage);
            for (Shell& result : results) {
                if (start.settings.pipefail && earlier.raw() != "0" && result.succeeded() != false) {
                    const bool has_failed = earlier.is_known() || earlier.hint() == Value::Hint::positive;
                    result.status = result.succeeded() || !has_failed ? earlier : some_failure();
                }
            }
            return results;
        }));
    }
    return shells;
}

Shells run_arithmetic(Shell shell, const Statement& statement) {
    const std::optional<long> number = calculate(shell, expand_text(shell, statement.words[0]));
    return with_outcome(std::move(shell), number ? std::optional(*number != 0) : std::nullopt);
}

Shells run_unreadable(Shell shell, const Statement& statement) {
    const Context& at = shell.progress->at;
    if (!statement.words.empty() && !shell.lost && !at.in_sourced_file && !at.in_expanded_text) {
        Shell unread = shell;
        note_unjudged(unread, Reason::bad_script,
                      "the line closes what was never opened, which ends the script");
        end_shell(shell, some_failure());
        return only(std::move(shell));
    }
    if (!shell.progress->grammar.is_past_limit) {
        return lost(std::move(shell), Reason::bad_script, "its shell syntax is wrong, or is not understood");
    }
    return lost(std::move(shell), Reason::limit,
                fmt::format("the script has more than {} levels of nesting or {} words",
                            Grammar::deepest_nesting, Grammar::most_pieces));
}

Shells run_one(Shell&& shell, const Statement& statement) {
    const bool had_trap = shell.settings.on_error.is_empty() != true;
    switch (statement.type) {
        case Type::simple:
            return heed_status(run_simple(std::move(shell), statement), had_trap);
        case Type::pipeline:
            return heed_status(run_pipeline(shell, statement), had_trap);
        case Type::subshell:
            return heed_status(run_in_subshell(shell, statement.parts[0]), had_trap);
        case Type::arithmetic:
            return heed_status(run_arithmetic(std::move(shell), statement), had_trap);
        case Type::brackets:
            return heed_status(run_tested(only(std::move(shell)), statement.parts[0]), had_trap);
        case Type::comparison:
            return run_comparison(std::move(shell), statement);
        case Type::background: {
            const Scope scope(*shell.progress);
            scope.at.copies_in_background = scope.at.loops > 0 ? 2 : 1;
            return each(run_in_subshell(shell, statement.parts[0]), [](Shell after) {
                print(after, Value::unknown());
                return with_status(std::move(after), "0");
            });
        }
        case Type::choice:
            return run_choice(std::move(shell), statement);
        case Type::for_each:
            return run_for_each(std::move(shell), statement);
        case Type::function:
            define(shell, statement.words[0].literal(), statement.parts.data());
            return with_status(std::move(shell), "0");
        default:
            return run_unreadable(std::move(shell), statement);
    }
}

// A script that chooses by its array's task id has one way for each, and none for an id that it cannot have.
Shells for_each_task(Shell shell) {
    const Start& start = shell.progress->start;
    Variable id = shell.variables.get(task_id);
    if (shell.lost || id.hash() != Variables(start.environment, false).get(task_id).hash()) {
        return only(std::move(shell));
    }
    Shells ways;
    for (const std::string& number : start.array_ids) {
        // Were programs to get it, each way would preview its own modules.
        ways.emplace_back(shell).variables.set(task_id, {{number}});
    }
    return ways;
}

// As in `srun ${COMMANDS[SLURM_ARRAY_TASK_ID]}`. A list of mere arguments is not worth a way for each.
bool picks_command(const Shell& shell, const Statement& statement) {
    return script::has_part(statement.words, [&shell](const Part& part) {
        return !part.index.empty() &&
               (script::reads_variable(part.index, task_id) ||
                contains(script::outline(part.index[0]), task_id)) &&
               mentions_python(shell.variables.get(part.text).items);
    });
}

// Parts the ways, if the statement goes by a variable that has one of a few values.
Shells part_for(Shells shells, const Statement& statement) {
    if (statement.type == Type::simple && script::reads_variable(statement.words, "CONDA_PREFIX")) {
        return each(std::move(shells), after_hook);
    }
    if (shells[0].progress->start.array_ids.empty()) {
        return shells;
    }
    const auto reads_id = [](const Statement& part) { return script::reads_variable(part.words, task_id); };
    const bool chooses = statement.type == Type::choice ? reads_id(statement)
                         : statement.type == Type::condition
                             ? script::has_statement(statement.parts[0], reads_id)
                             : picks_command(shells[0], statement);
    return chooses ? each(std::move(shells), for_each_task) : std::move(shells);
}

std::string limit_passed(const Progress& progress, int depth) {
    if (progress.statements > most_statements) {
        return fmt::format("the script takes more than {} statements to follow", most_statements);
    }
    if (progress.bytes > most_bytes) {
        return fmt::format("the script's values come to more than {} MB", most_bytes >> 20U);
    }
    if (progress.at.nesting > deepest_scripts || depth > deepest_statements) {
        return fmt::format("functions and scripts are nested more than {} deep", deepest_scripts);
    }
    return "";
}

}  // namespace

Shells heed_status(Shells shells, bool had_trap) {
    const auto may_act = [had_trap](const Shell& shell) {
        return shell.succeeded() != true && (had_trap || shell.settings.errexit);
    };
    return std::ranges::none_of(shells, may_act) ? std::move(shells)
                                                 : each(std::move(shells), [had_trap](Shell shell) {
                                                       return heed_failure(std::move(shell), had_trap);
                                                   });
}

Shells run_plain(Shells shells, const Statement& statement) {
    switch (statement.type) {
        case Type::list:
            return run_list(std::move(shells), statement);
        case Type::both:
        case Type::either:
            return run_chain(std::move(shells), statement);
        case Type::negation:
            return each(run_tested(std::move(shells), statement.parts[0]), negated);
        case Type::condition:
            return run_condition(std::move(shells), statement);
        case Type::loop:
            return run_loop(std::move(shells), statement);
        default:
            return each(std::move(shells),
                        [&](Shell&& shell) { return run_one(std::move(shell), statement); });
    }
}

Shells run(Shells shells, const Statement& statement) {
    Shells ended;
    set_aside(shells, ended);
    if (shells.empty()) {
        return ended;
    }
    Progress& progress = *shells[0].progress;
    const Scope scope(progress);
    scope.at.place.line = statement.line;
    scope.at.statement = scope.at.in_expanded_text ? scope.at.statement : &statement;
    progress.statements += statement.type == Type::list ? 0 : static_cast<long>(shells.size());
    if (const std::string limit = limit_passed(progress, ++scope.at.depth); !limit.empty()) {
        Shell last = merged(std::move(shells));
        lose(last, Reason::limit, limit);
        end_shell(last, Value::of({}));
        ended.push_back(std::move(last));
        return ended;
    }
    Shells outer = std::exchange(progress.fallen, {});
    shells = part_for(std::move(shells), statement);
    shells = statement.redirections.empty() ? run_plain(std::move(shells), statement)
                                            : each(std::move(shells), [&](Shell shell) {
                                                  return run_redirected(std::move(shell), statement);
                                              });
    append(shells, std::exchange(progress.fallen, std::move(outer)));
    append(shells, std::move(ended));
    return settle(std::move(shells));
}

Shells run_tested(Shells shells, const Statement& statement) {
    if (shells.empty()) {
        return shells;
    }
    const Scope scope(*shells[0].progress);
    scope.at.is_tested = true;
    return run(std::move(shells), statement);
}

}  // namespace torch_env::batch
