// Loops: round by round while that is certain, and then all further rounds at once.
#include <algorithm>
#include <functional>

#include "batch/shell.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_rounds = 32;
constexpr long most_rounds_in_all = 256;
constexpr int most_passes = 12;

struct Rounds {
    Shells left;   // by the loop's test, or `break`
    Shells ended;  // in any other way
};

// Gives those that go round again.
Shells run_body(Shells shells, const Statement& body, Rounds& rounds) {
    Shells again;
    for (Shell& shell : run(std::move(shells), body)) {
        const bool leaves = shell.flow == Shell::Flow::left_loop;
        if ((leaves || shell.flow == Shell::Flow::next_round) && --shell.loops_to_leave == 0) {
            shell.flow = Shell::Flow::on;
        }
        (!shell.goes_on() ? rounds.ended : leaves ? rounds.left : again).push_back(std::move(shell));
    }
    return settle(std::move(again));
}

// Any number of rounds more. What they change is forgotten, until another round changes nothing.
void repeat(Shells shells, Rounds& rounds, const std::function<Shells(Shells)>& round) {
    if (shells.empty()) {
        return;
    }
    Shell head = merged(std::move(shells));
    for (int pass = 0;; ++pass) {
        add_event(head, Event::Kind::nothing);
        Shells again = round(only(head));
        if (again.empty()) {
            return;
        }
        Shell next = merged(std::move(again));
        head.progress->reading.events[head.event].after.push_back(next.event);
        next.event = head.event;
        merge(next, head);
        if (is_same(next, head) && next.changes == head.changes && next.made == head.made) {
            break;
        }
        head = std::move(next);
        if (pass == most_passes) {
            lose(head, Reason::limit,
                 fmt::format("a loop still changes variables after {} rounds", most_passes));
            rounds.left.push_back(head);
            break;
        }
    }
    // It works until its time is up. Beside one in the background, the script goes on.
    if (rounds.left.empty() && head.progress->at.copies_in_background > 0) {
        end_shell(head, Value::of({}));
        rounds.ended.push_back(std::move(head));
    } else if (rounds.left.empty()) {
        add_event(head, Event::Kind::success);
    }
}

Shells after_rounds(Rounds rounds) {
    append(rounds.left, std::move(rounds.ended));
    return std::move(rounds.left);
}

}  // namespace

Shells run_loop(Shells shells, const Statement& loop) {
    Progress& progress = *shells[0].progress;
    const Scope scope(progress);
    ++scope.at.loops;
    Rounds rounds;
    bool is_first = true;
    const auto round = [&](Shells entering) {
        Shells again;
        for (Shell& shell : entering) {
            const Value status = is_first ? "0" : shell.status;
            const std::string supposed = shell.supposed;
            // The body of `until` sees the status as it was.
            const bool is_until = loop.parts[0].type == Statement::Type::negation;
            Sides sides = by_status(
                run_tested(only(std::move(shell)), is_until ? loop.parts[0].parts[0] : loop.parts[0]));
            if (is_until) {
                std::swap(sides.succeeded, sides.failed);
            }
            for (Shell& done : sides.failed) {
                // It has waited for a file, and so for another job, which may have installed anything.
                if (done.supposed != supposed && !done.supposed.empty()) {
                    done.changes.add_everything();
                }
                append(rounds.left, with_status(std::move(done), status));
            }
            // So does that of an arithmetic `for`, though we no longer have the one from before the loop.
            for (Shell& next : sides.succeeded) {
                next.status = loop.parts.size() < 3 ? next.status : is_first ? Value::of({}) : status;
            }
            append(again, std::move(sides.succeeded));
            append(again, std::move(sides.ended));
        }
        is_first = false;
        again = run_body(std::move(again), loop.parts[1], rounds);
        if (loop.parts.size() < 3) {
            return again;
        }
        Shells stepped;
        for (Shell& shell : again) {
            calculate(shell, expand_text(shell, loop.parts[2].words[0]));
            (shell.goes_on() ? stepped : rounds.ended).push_back(std::move(shell));
        }
        return stepped;
    };
    std::size_t count = 0;
    do {
        shells = round(std::move(shells));
    } while (!shells.empty() && rounds.left.empty() && ++count < most_rounds &&
             ++progress.rounds < most_rounds_in_all);
    repeat(std::move(shells), rounds, round);
    return after_rounds(std::move(rounds));
}

Shells run_for_each(Shell shell, const Statement& loop) {
    Progress& progress = *shell.progress;
    const Values values = expand_fields(shell, from(loop.words, 1));
    const Scope scope(progress);
    ++scope.at.loops;
    Rounds rounds;
    const auto round = [&](Shells entering, const Value& value) {
        for (Shell& one : entering) {
            assign(one, loop.words[0].literal(), value);
        }
        return run_body(std::move(entering), loop.parts[0], rounds);
    };
    if (!shell.goes_on() || std::ranges::all_of(values, &Value::may_vanish)) {
        append(shell.goes_on() ? rounds.left : rounds.ended, with_status(shell, "0"));
    }
    if (!shell.goes_on() || values.empty()) {
        return after_rounds(std::move(rounds));
    }
    Shells shells = only(std::move(shell));
    std::size_t next = 0;
    while (next < values.size() && !values[next].spreads &&
           (next == 0 || (next < most_rounds && ++progress.rounds < most_rounds_in_all))) {
        shells = round(std::move(shells), values[next++]);
    }
    if (next < values.size()) {
        Value any = values[next];
        for (const Value& value : from(values, next)) {
            any = value.spreads || any.spreads ? Value::unknown() : either(any, value);
        }
        shells = next == 0 ? round(std::move(shells), any) : std::move(shells);
        repeat(shells, rounds, [&](Shells entering) {
            Shells again = round(std::move(entering), any);
            append(rounds.left, again);
            return again;
        });
    }
    append(rounds.left, std::move(shells));
    return after_rounds(std::move(rounds));
}

}  // namespace torch_env::batch
