#include "batch/fate.hpp"

#include <algorithm>
#include <bitset>
#include <span>
#include <utility>

namespace torch_env::batch {
namespace {

// What a way has met so far.
enum Met : unsigned {
    failed_work = 1,
    failed_banner = 2,
    failed_question = 4,
    failed_torch = 8,
    did_chore = 16,
    did_work = 32,
    did_torch = 64,
    had_mishap = 128,
    impossible = 256,
};
constexpr unsigned any_failure = failed_work | failed_banner | failed_question | failed_torch;

// Calls `visit` with each event and all that may have been met on a way to it. `adds` says what an event
// adds to that.
void walk(const Reading& reading, const std::function<unsigned(const Event&)>& adds,
          const std::function<void(const Event&, unsigned)>& visit) {
    const std::vector<Event>& events = reading.events;
    std::vector<std::bitset<impossible>> before(events.size());
    std::vector<std::bitset<impossible>> after(events.size());
    // Only a loop leads back.
    for (bool has_changed = !events.empty(); has_changed;) {
        has_changed = false;
        for (std::size_t index = 0; index < events.size(); ++index) {
            std::bitset<impossible> ways = index == 0 ? 1 : 0;
            for (const std::size_t earlier : events[index].after) {
                ways |= after[earlier];
            }
            if (ways == before[index]) {
                continue;
            }
            const std::bitset<impossible> added = ways & ~std::exchange(before[index], ways);
            const unsigned more = adds(events[index]);
            for (unsigned met = 0, left = static_cast<unsigned>(added.count()); left > 0; ++met) {
                if (added[met]) {
                    --left;
                    has_changed = true;
                    visit(events[index], met);
                    after[index][(met | more) % impossible] =
                        after[index][(met | more) % impossible] || more < impossible;
                }
            }
        }
    }
}

bool is_run_of(const Event& event, std::size_t index) {
    return (event.kind == Event::Kind::works || event.kind == Event::Kind::fails) && event.index == index;
}

// The command works, though it is judged to fail.
bool cannot_be(const Event& event, const std::vector<Judged>& commands) {
    return event.kind == Event::Kind::works && commands[event.index].fault == Judged::Fault::fails;
}

bool is_question(const Reading& reading, const std::vector<Judged>& commands, std::size_t index) {
    return commands[index].is_snippet && reading.commands[index].is_tested;
}

bool may_end_well(const Event& event) {
    return event.kind == Event::Kind::success || event.kind == Event::Kind::anything;
}

bool is_mistake(const Event& event, std::size_t index) {
    return event.kind == Event::Kind::mistake && event.index == index;
}

bool ends_well_without(const Reading& reading, const std::function<bool(const Event&)>& is_it) {
    bool ends_well = false;
    walk(
        reading, [&is_it](const Event& event) { return is_it(event) ? impossible : 0U; },
        [&](const Event& event, unsigned /*met*/) { ends_well = ends_well || may_end_well(event); });
    return ends_well;
}

unsigned effect_of_run(const Event& event, const Judged& judged, bool is_tested) {
    if (judged.fault == Judged::Fault::none) {
        return judged.work == Judged::Work::torch   ? did_torch
               : judged.work == Judged::Work::plain ? did_work
               : judged.imports_torch && !is_tested ? did_chore
                                                    : 0U;
    }
    if (judged.fault == Judged::Fault::fails && event.kind == Event::Kind::works) {
        return impossible;
    }
    if (judged.is_snippet && judged.fault == Judged::Fault::fails) {
        return is_tested ? failed_question : failed_banner;
    }
    // A script that looks at a launcher's status may have a plain way to fall back on.
    return judged.fault == Judged::Fault::flawed || (judged.is_launcher && !is_tested) ? failed_torch
                                                                                       : failed_work;
}

bool is_in_vain(unsigned met) {
    return ((met & failed_torch) != 0 && (met & did_torch) == 0) ||
           ((met & failed_work) != 0 && (met & (did_torch | did_work)) == 0) ||
           ((met & failed_banner) != 0 && (met & (did_torch | did_work | did_chore)) == 0);
}

// `if_given` is what a way meets on which the node sets a variable.
bool is_doomed_where(const Reading& reading, const std::vector<Judged>& commands, unsigned if_given) {
    // The status of a script that always fails says nothing of its commands.
    const bool can_succeed = std::ranges::any_of(reading.events, may_end_well);
    bool is_spared = false;
    bool is_lost = false;
    const auto adds = [&](const Event& event) -> unsigned {
        if (event.kind == Event::Kind::works || event.kind == Event::Kind::fails) {
            return effect_of_run(event, commands[event.index], reading.commands[event.index].is_tested);
        }
        return event.kind == Event::Kind::unjudged ? did_torch
               : event.kind == Event::Kind::given  ? if_given
               : event.kind == Event::Kind::chore  ? did_chore
               : event.kind == Event::Kind::mishap ? had_mishap
                                                   : 0U;
    };
    walk(reading, adds, [&](const Event& event, unsigned met) {
        const bool has_worked = (met & (did_work | did_torch)) != 0;
        const unsigned failures =
            event.kind == Event::Kind::success ? any_failure & ~failed_question : any_failure;
        if (event.kind == Event::Kind::anything) {
            is_spared = true;
        } else if ((met & had_mishap) != 0 && !has_worked && (met & failures) == 0) {
            return;  // it has given up, whatever its status
        } else if (event.kind == Event::Kind::success ||
                   (event.kind == Event::Kind::failure && !can_succeed && has_worked)) {
            bool& outcome = is_in_vain(met) ? is_lost : is_spared;
            outcome = true;
        } else if (event.kind == Event::Kind::failure) {
            is_lost = is_lost || (met & any_failure) != 0;
        }
    });
    return is_lost && !is_spared;
}

}  // namespace

bool is_doomed(const Reading& reading, const std::vector<Judged>& commands) {
    // A variable stays unset if the script has a way without it. If it gives up there, it counts on the node.
    return is_doomed_where(reading, commands, impossible) ||
           (std::ranges::count(reading.events, Event::Kind::given, &Event::kind) > 0 &&
            is_doomed_where(reading, commands, 0));
}

bool does_any_work(const Reading& reading, const std::vector<Judged>& commands) {
    bool works = false;
    walk(
        reading, [&](const Event& event) { return cannot_be(event, commands) ? impossible : 0U; },
        [&](const Event& event, unsigned /*met*/) {
            const bool runs = event.kind == Event::Kind::works && !cannot_be(event, commands);
            works = works || event.kind == Event::Kind::unjudged || event.kind == Event::Kind::anything ||
                    (runs && !is_question(reading, commands, event.index) &&
                     commands[event.index].work != Judged::Work::none);
        });
    return works;
}

bool is_expected(const Reading& reading, const std::vector<Judged>& commands, std::size_t index) {
    bool is_met = false;
    // Otherwise what the answer rules out is what the job was for.
    const bool heeds_answers = does_any_work(reading, commands);
    const auto adds = [&](const Event& event) -> unsigned {
        if (heeds_answers && cannot_be(event, commands) && is_question(reading, commands, event.index)) {
            return impossible;
        }
        const bool is_sound =
            event.kind == Event::Kind::fails && commands[event.index].fault != Judged::Fault::fails;
        return is_sound || event.kind == Event::Kind::mishap || event.kind == Event::Kind::arrival
                   ? impossible
                   : 0U;
    };
    walk(reading, adds,
         [&](const Event& event, unsigned /*met*/) { is_met = is_met || is_run_of(event, index); });
    return is_met;
}

bool is_afterthought(const Reading& reading, const std::vector<Judged>& commands, std::size_t index) {
    const auto uses_torch = [](const Judged& judged) {
        return judged.work == Judged::Work::torch || judged.imports_torch || judged.is_launcher;
    };
    if (std::ranges::any_of(std::span(commands).subspan(index), uses_torch)) {
        return false;
    }
    const auto adds = [&](const Event& event) -> unsigned {
        if (event.kind != Event::Kind::works) {
            return 0;
        }
        const Judged& judged = commands[event.index];
        const bool trains =
            judged.fault == Judged::Fault::none && judged.work == Judged::Work::torch && !judged.is_viewer;
        return cannot_be(event, commands) ? impossible : trains ? did_torch : 0U;
    };
    bool has_trained = false;
    walk(reading, adds, [&](const Event& event, unsigned met) {
        has_trained = has_trained || (is_run_of(event, index) && met != 0);
    });
    return has_trained;
}

bool may_be_skipped(const Reading& reading, std::size_t index) {
    return ends_well_without(reading, [index](const Event& event) { return is_run_of(event, index); });
}

bool may_be_left_out(const Reading& reading, std::size_t program) {
    return ends_well_without(reading, [program](const Event& event) {
        return event.kind == Event::Kind::program && event.index == program;
    });
}

bool may_be_avoided(const Reading& reading, std::size_t mistake) {
    return ends_well_without(reading, [mistake](const Event& event) { return is_mistake(event, mistake); });
}

bool ends_job(const Reading& reading, const std::vector<Judged>& commands, std::size_t mistake) {
    const auto spares = [&commands](const Event& event) {
        return may_end_well(event) || event.kind == Event::Kind::unjudged ||
               (event.kind == Event::Kind::works && commands[event.index].work != Judged::Work::none);
    };
    if (std::ranges::any_of(reading.events, spares)) {
        return false;
    }
    std::vector<bool> is_last(reading.events.size());
    for (std::size_t index = 0; index < is_last.size(); ++index) {
        const Event& event = reading.events[index];
        is_last[index] = event.kind == Event::Kind::mistake
                             ? event.index == mistake
                             : std::ranges::any_of(event.after, [&](std::size_t at) { return is_last[at]; });
        if (is_last[index] && event.kind == Event::Kind::failure) {
            return true;
        }
    }
    return false;
}

}  // namespace torch_env::batch
