// How ways through a script part and meet, and what is noted along them.
#include <algorithm>
#include <limits>
#include <utility>

#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env::batch {
namespace {

// Each statement is followed on each way.
constexpr std::size_t most_ways = 8;
constexpr std::size_t most_notes = 64;
constexpr std::size_t most_mistakes = 16;
constexpr int far = 1 << 16;

bool has_same_locals(const Shell& one, const Shell& other) {
    return std::ranges::equal(one.shadowed, other.shadowed, [](const auto& first, const auto& second) {
        return first.first == second.first && first.second.hash() == second.second.hash();
    });
}

// Roughly, how much would be forgotten if the two were joined.
int distance(const Shell& one, const Shell& other) {
    if (one.flow != other.flow || one.loops_to_leave != other.loops_to_leave) {
        return std::numeric_limits<int>::max();
    }
    return one.variables.distance(other.variables) + one.files.distance(other.files) +
           (one.output == other.output ? 0 : 1) + (has_same_locals(one, other) ? 0 : 1) +
           (one.directory == other.directory ? 0 : 16) + 16 * one.functions.distance(other.functions) +
           (one.status == other.status ? 0 : 64) +
           (one.settings == other.settings && !one.lost == !other.lost ? 0 : far);
}

// By a slip, a password or a token may stand where the command should.
bool is_plainly_file(const std::string& word) {
    constexpr std::size_t longest_name = 16;
    const std::string name = file_name(word);
    const bool is_short = name.size() <= longest_name && to_lower(name) == name;
    const bool is_path = word.starts_with('/') || (contains(word, "/") && to_lower(word) == word);
    return word.find_first_of("=:@!#%&") == std::string::npos &&
           ((is_short && is_path) || word.starts_with("./") || word.starts_with("../") ||
            word.ends_with(".sh"));
}

bool is_same_place(const program::Place& one, const program::Place& other) {
    return one.line == other.line && one.file == other.file;
}

}  // namespace

std::optional<bool> Shell::succeeded() const {
    if (status.is_known()) {
        return status.raw() == "0";
    }
    return status.hint() == Value::Hint::positive ? std::optional(false) : std::nullopt;
}

Value some_failure() {
    return Value::unknown(Value::Hint::positive);
}

Variable any_variable() {
    return either(Variable::unknown(), {.exported = true});
}

Shells give_status(Shells one, Value status) {
    if (Shell& shell = one[0]; shell.goes_on()) {
        shell.status =
            shell.lost && status.is_known() && status.raw() != "0" ? Value::of({}) : std::move(status);
        shell.usually_succeeds = false;
    }
    return one;
}

void append(Shells& shells, Shells more) {
    if (shells.empty()) {
        shells = std::move(more);
    } else {
        std::ranges::move(more, std::back_inserter(shells));
    }
}

Sides by_status(Shells shells) {
    Sides sides;
    for (Shell& shell : shells) {
        if (shell.goes_on() && !shell.succeeded().has_value()) {
            Shell& failed = sides.failed.emplace_back(shell);
            failed.status = some_failure();
            if (shell.usually_succeeds) {
                add_event(failed, Event::Kind::mishap);
            }
            shell.status = "0";
        }
        Shells& side = !shell.goes_on()            ? sides.ended
                       : shell.succeeded() == true ? sides.succeeded
                                                   : sides.failed;
        side.push_back(std::move(shell));
    }
    return sides;
}

void merge(Shell& shell, const Shell& other) {
    if (shell.event != other.event) {
        add_event(shell, Event::Kind::nothing);
        shell.progress->reading.events.back().after.push_back(other.event);
    }
    shell.variables.merge(other.variables);
    shell.functions.merge(other.functions);
    shell.files.merge(other.files);
    shell.changes.merge(other.changes);
    std::erase_if(shell.made, [&other](const std::string& folder) { return !contains(other.made, folder); });
    shell.directory = either(shell.directory, other.directory);
    shell.output = either(shell.output, other.output);
    shell.usually_succeeds = shell.usually_succeeds && other.usually_succeeds;
    shell.has_line_to_read = shell.has_line_to_read && other.has_line_to_read;
    if (shell.status != other.status) {
        const bool both_fail = shell.succeeded() == false && other.succeeded() == false;
        shell.status = both_fail ? some_failure() : Value::of({});
    }
    // Whether a variable is local may now be unknown, and then so is what a function leaves of it.
    const Variable anything = any_variable();
    for (auto& [key, variable] : shell.shadowed) {
        variable = other.shadowed.contains(key) ? either(variable, other.shadowed.at(key)) : anything;
    }
    for (const auto& entry : other.shadowed) {
        shell.shadowed.emplace(entry.first, anything);
    }
    shell.remark = shell.remark ? shell.remark : other.remark;
    shell.supposed = shell.supposed == other.supposed ? shell.supposed : "";
    shell.lost = shell.lost ? shell.lost : other.lost;
    if (shell.settings != other.settings) {
        lose(shell, Reason::limit, fmt::format("the script has more than {} ways at once", most_ways));
    }
}

Shell merged(Shells shells) {
    for (std::size_t index = 1; index < shells.size(); ++index) {
        merge(shells[0], shells[index]);
    }
    return std::move(shells[0]);
}

bool is_same(const Shell& one, const Shell& other) {
    return one.variables.hash() == other.variables.hash() && one.status == other.status &&
           distance(one, other) == 0;
}

Shells settle(Shells shells) {
    if (shells.size() < 2) {
        return shells;
    }
    const auto has_twin = [&shells](const Shell& shell) {
        return std::any_of(std::as_const(shells).data(), &shell,
                           [&shell](const Shell& other) { return is_same(shell, other); });
    };
    if (shells.size() <= most_ways && std::ranges::none_of(shells, has_twin)) {
        return shells;
    }
    Shells kept;
    kept.reserve(std::min(shells.size(), 2 * most_ways));
    for (Shell& shell : shells) {
        const auto same =
            std::ranges::find_if(kept, [&](const Shell& other) { return is_same(shell, other); });
        if (same != kept.end()) {
            merge(*same, shell);
            continue;
        }
        kept.push_back(std::move(shell));
        const auto is_alike = [&kept](const Shell& other) { return other.flow == kept.back().flow; };
        if (static_cast<std::size_t>(std::ranges::count_if(kept, is_alike)) <= most_ways) {
            continue;
        }
        // The newcomer joins the closest, unless two others are far closer.
        int least = std::numeric_limits<int>::max();
        std::pair<std::size_t, std::size_t> pair;
        for (std::size_t second = kept.size() - 1; second > 0 && least > 8; --second) {
            for (std::size_t first = 0; first < second; ++first) {
                if (const int apart = distance(kept[first], kept[second]); apart < least) {
                    least = apart;
                    pair = {first, second};
                }
            }
        }
        if (pair.second > 0) {
            merge(kept[pair.first], kept[pair.second]);
            kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(pair.second));
        }
    }
    return kept;
}

void add_event(Shell& shell, Event::Kind kind, std::size_t index) {
    std::vector<Event>& events = shell.progress->reading.events;
    events.push_back({kind, index, {shell.event}});
    shell.event = events.size() - 1;
}

void end_shell(Shell& shell, Value status) {
    shell.progress->last_exit = shell.progress->at.place;
    shell.flow = Shell::Flow::exited;
    shell.status = std::move(status);
    // Nobody will look at the rest, so all such ways can be one.
    if (shell.settings.on_exit.is_empty() == true) {
        shell.variables.forget_all();
        shell.functions = {};
        shell.shadowed.clear();
        shell.settings = {};
        shell.directory = Value::unknown();
    }
}

void end_if(Shell& shell, std::optional<bool> fails) {
    if (fails == true) {
        end_shell(shell, some_failure());
    } else if (!fails) {
        Shell& fallen = shell.progress->fallen.emplace_back(shell);
        add_event(fallen, Event::Kind::mishap);
        end_shell(fallen, some_failure());
    }
}

void print(Shell& shell, const Value& text) {
    if (shell.progress->at.captures) {
        shell.output += text;
        shell.output.spreads = false;
    }
}

void note_unjudged(Shell& shell, Reason reason, const std::string& why, bool is_python) {
    Progress& progress = *shell.progress;
    Unjudged line =
        shell.lost ? *shell.lost : Unjudged{.reason = reason, .cause = progress.at.place, .why = why};
    line.place = progress.at.place;
    line.is_python = is_python;
    progress.runs_in_background += progress.at.copies_in_background;
    std::vector<Unjudged>& lines = progress.reading.unjudged;
    const auto is_it = [&line](const Unjudged& other) {
        return is_same_place(other.place, line.place) && other.is_python == line.is_python;
    };
    if (lines.size() < most_notes * (is_python ? 2 : 1) && std::ranges::none_of(lines, is_it)) {
        lines.push_back(std::move(line));
    }
    if (!shell.lost) {
        progress.at_stop = shell.variables;
    }
    add_event(shell, Event::Kind::unjudged);
}

void lose(Shell& shell, Reason reason, const std::string& why) {
    // A module changes variables, but neither does the job's work nor ends it.
    if (reason != Reason::module) {
        if (!shell.lost || shell.lost->reason == Reason::module) {
            note_unjudged(shell, reason, why);
        }
        add_event(shell, Event::Kind::anything);
        shell.changes.add_everything();
        shell.settings = {};
    }
    if (!shell.lost) {
        shell.progress->at_stop = shell.variables;
        shell.lost = std::make_shared<const Unjudged>(
            Unjudged{.reason = reason, .cause = shell.progress->at.place, .why = why});
    }
    shell.variables.forget_all();
    shell.directory = Value::unknown();
    print(shell, Value::unknown());
}

Shells lost(Shell shell, Reason reason, const std::string& why) {
    lose(shell, reason, why);
    return as_usual(std::move(shell));
}

void note_mistake(Shell& shell, Mistake::Kind kind, const std::string& name, const std::string& as_written) {
    Progress& progress = *shell.progress;
    std::vector<Mistake>& mistakes = progress.reading.mistakes;
    auto same = std::ranges::find_if(mistakes, [&](const Mistake& other) {
        return other.name == name && is_same_place(other.place, progress.at.place);
    });
    if (same == mistakes.end() && mistakes.size() < most_mistakes) {
        const Environment whole = environment_of(shell.variables, progress);
        Environment environment;
        for (const auto& [variable, value] : whole.variables()) {
            if (steers_python(variable) || variable == "USER" || variable.starts_with("XDG_")) {
                environment.set(variable, value);
            }
        }
        const bool may_show = is_spelled_out(shell, as_written) && !contains(as_written, "://") &&
                              (kind != Mistake::Kind::program || is_plainly_file(as_written));
        same = mistakes.insert(same,
                               {kind, progress.at.place, name, may_show, environment, progress.at.is_tested});
    }
    if (same != mistakes.end()) {
        add_event(shell, Event::Kind::mistake, static_cast<std::size_t>(same - mistakes.begin()));
    }
}

bool is_spelled_out(const Shell& shell, const std::string& word) {
    const Statement* const statement = shell.progress->at.statement;
    const auto is_it = [&word](const Word& own) { return own.literal() == word; };
    const auto is_in_it = [&word](const Redirection& one) {
        return script::outline(*one.target, '\n').starts_with(word + '/');
    };
    return statement != nullptr &&
           (std::ranges::any_of(statement->words, is_it) ||
            (!word.empty() && std::ranges::any_of(statement->redirections, is_in_it)));
}

std::string named(const Shell& shell, const Value& command) {
    const std::string& name = command.raw();
    const bool may_show = command.is_known() && is_spelled_out(shell, name) &&
                          (is_plainly_file(name) || is_function(shell, name) || is_installer(name) ||
                           is_container_runtime(name) || program::is_python_command(name) ||
                           is_executable_file(find_on_path(shell, name).path.value_or("")));
    return may_show ? fmt::format("`{}`", name) : "the command";
}

Environment environment_of(const Variables& variables, Progress& progress) {
    Environment& environment = progress.last_environment;
    for (const std::string& name : variables.differences(progress.last_variables)) {
        const std::optional<Value> value = variables.passed_on(name);
        if (!value) {
            environment.unset(name);
        } else if (const std::string text = value->shown(); environment.find(name) != text) {
            environment.set(name, text);
        }
    }
    progress.last_variables = variables;
    return environment;
}

}  // namespace torch_env::batch
