// Whether a command that cannot work dooms its script.
#include <algorithm>

#include "batch/fate.hpp"
#include "core/combine.hpp"
#include "core/files.hpp"
#include "nested/earlier_lines.hpp"
#include "nested/script_commands.hpp"
#include "nested/work.hpp"
#include "program/python_line.hpp"

namespace torch_env::nested {
namespace {

using TargetType = program::Target::Type;
using Fault = batch::Judged::Fault;
using Work = batch::Judged::Work;

// What the script does to the search for libraries may be known only in the job.
bool has_unknown_libraries(const Finding& finding, const Job& command) {
    const batch::Command& line = command.line;
    const auto is_changed = [&line](const std::string& folder) {
        return line.changes.touches_inside(join_path(line.directory, folder));
    };
    const Needs needs = check_of(finding).needs;
    const bool is_of_libraries = needs == Needs::libraries || needs == Needs::installation ||
                                 needs == Needs::toolkit || needs == Needs::driver ||
                                 (command.interpreter && command.interpreter->failure) ||
                                 (!finding.real_error.empty() &&
                                  finding.cause.kind != Cause::Kind::no_module && needs != Needs::command);
    return is_of_libraries && (contains(line.unknown_variables, "LD_LIBRARY_PATH") ||
                               std::ranges::any_of(line.environment.list("LD_LIBRARY_PATH"), is_changed));
}

bool imports_torch(const program::Script& script) {
    return script.import_of("torch") != nullptr ||
           std::ranges::count(script.problems, "torch", &program::Problem::subject) > 0;
}

// Leaves among its findings only what is certain of the command as the script will run it.
batch::Judged judge(Findings& own, const Job& command, EarlierLines& earlier) {
    batch::Judged judged{
        .work = !does_real_work(command) ? Work::none
                : !command.own_interpreter() || (command.interpreter->torch && !command.leaves_torch_alone)
                    ? Work::torch
                    : Work::plain,
        .is_snippet = is_snippet(command),
        .is_launcher = command.program.launcher.has_value(),
        .is_viewer = program::tool_name(command.program.target) == "tensorboard",
        .imports_torch = command.interpreter && imports_torch(command.interpreter->script)};

    for (Finding& finding : std::exchange(own.found, {})) {
        const bool may_come = earlier.may_make(finding, command);
        if (finding.is_fault() && has_unknown_libraries(finding, command)) {
            own.not_checked.push_back(
                {finding.id, at_line(command.line.place,
                                     "where libraries are found is known only when the script runs")});
            continue;
        }
        if (may_come &&
            (check_of(finding).needs != Needs::imports || command.line.changes.may_change_packages)) {
            own.not_checked.push_back(
                {finding.id,
                 at_line(command.line.place, finding.summary + ", but an earlier command may make it")});
            continue;
        }
        if (finding.is_grave() && earlier.may_mend(finding, command)) {
            finding.cast_doubt("an earlier program may install packages, or rewrite code or settings");
        } else if (may_come || command.program.interactive) {
            finding.cast_doubt(may_come ? "an earlier command may make it" : "the command is interactive");
        }
        // A step that breaks policy is refused. Any other command merely runs on the CPU.
        if (finding.is_grave() && judged.fault != Fault::fails) {
            judged.fault =
                finding.basis == Basis::proof || command.line.starts_step ? Fault::fails : Fault::flawed;
        }
        own.add(std::move(finding));
    }
    return judged;
}

// Which faulty commands doom the job: each that is enough by itself, or without which it would be spared.
std::vector<bool> culprits(const batch::Reading& reading, const std::vector<batch::Judged>& all) {
    std::vector<bool> blamed(all.size());
    const auto is_faulty = [](const batch::Judged& judged) { return judged.fault != Fault::none; };
    if (std::ranges::none_of(all, is_faulty) || !batch::is_doomed(reading, all)) {
        return blamed;
    }
    for (std::size_t index = 0; index < all.size(); ++index) {
        std::vector<batch::Judged> without = all;
        std::vector<batch::Judged> alone = all;
        std::ranges::for_each(alone, [](batch::Judged& judged) { judged.fault = Fault::none; });
        std::swap(without[index], alone[index]);
        blamed[index] = is_faulty(all[index]) &&
                        (batch::is_doomed(reading, alone) || !batch::is_doomed(reading, without));
    }
    return std::ranges::count(blamed, true) > 0 ? blamed : std::vector<bool>(all.size(), true);
}

// As with `python -c 'import x' && python train.py`.
bool keeps_from_work(const batch::Reading& reading, std::vector<batch::Judged> judged, std::size_t index) {
    if (batch::does_any_work(reading, judged)) {
        return false;
    }
    judged[index].fault = Fault::none;
    return batch::does_any_work(reading, judged);
}

// Empty if it could not, were that command to fail.
std::string why_job_may_work(const batch::Command& line, const batch::Reading& reading,
                             std::vector<batch::Judged> judged) {
    if (std::exchange(judged[line.index].fault, Fault::fails) == Fault::none &&
        batch::is_doomed(reading, judged)) {
        return "";
    }
    if (line.is_tested) {
        return "the script goes on if this command fails";
    }
    if (batch::may_be_skipped(reading, line.index)) {
        return "the script may take another way";
    }
    return reading.is_complete() ? "the script's other commands may work"
                                 : "the script goes on, in a way that is not checked";
}

Findings as_part_of_script(Findings own, const batch::Command& line, const std::string& doubt) {
    std::erase_if(own.found, [](const Finding& finding) { return finding.basis == Basis::note; });
    for (Finding& finding : own.found) {
        if (const std::string place = line_text(line.place); !place.empty()) {
            finding.evidence.insert(finding.evidence.begin(), {run_at, place});
        }
        if (!line.remark.empty()) {
            finding.evidence.push_back({"earlier", line.remark});
        }
        if (!doubt.empty()) {
            finding.cast_doubt(doubt);
        }
    }
    return own;
}

// A mistake that the script allows for, or that it may not meet, is not worth a warning. Nor is one in a job
// that is starting, whose shell will say the same, unless it may be why the job comes to nothing.
void add_mistakes(const Job& job, const std::vector<batch::Judged>& judged, Findings& findings) {
    const batch::Reading& reading = job.reading.value();
    const bool runs_nothing = reading.commands.empty() && reading.is_complete();
    const bool is_refused = findings.has_grave();
    for (std::size_t index = 0; index < reading.mistakes.size(); ++index) {
        const batch::Mistake& mistake = reading.mistakes[index];
        // These are in the remark on each later command.
        const bool is_remarked =
            mistake.kind == batch::Mistake::Kind::no_conda || mistake.kind == batch::Mistake::Kind::no_bash;
        const bool matters =
            runs_nothing || (!is_remarked && (is_refused || (!mistake.is_tested && !job.request.runs)));
        const bool ends_job =
            mistake.kind != batch::Mistake::Kind::needs_option && batch::ends_job(reading, judged, index);
        if (ends_job || (matters && !batch::may_be_avoided(reading, index))) {
            findings.add(describe_mistake(mistake, ends_job));
        }
    }
}

}  // namespace

bool is_snippet(const Job& command) {
    const TargetType type = command.program.target.type;
    return command.program.kind != program::Kind::container &&
           (type == TargetType::code || type == TargetType::nothing);
}

std::string line_text(const program::Place& place) {
    if (place.line == 0) {
        return "";
    }
    return place.file.empty() ? fmt::format("line {} of the job script", place.line)
                              : fmt::format("{}:{}", place.file, place.line);
}

std::string short_line_text(const program::Place& place) {
    return line_text({place.file.empty() ? "" : file_name(place.file), place.line});
}

std::string at_line(const program::Place& place, const std::string& text) {
    return place.line == 0 ? text : fmt::format("{}: {}", short_line_text(place), text);
}

const batch::Unjudged* first_unjudged(const batch::Reading& reading) {
    const auto first = std::ranges::min_element(reading.unjudged, {}, [](const batch::Unjudged& line) {
        return line.is_python ? 0 : line.reason != batch::Unjudged::Reason::other_program ? 1 : 2;
    });
    return first == reading.unjudged.end() ? nullptr : &*first;
}

Findings combine_commands(const Job& job, std::vector<Findings> of_each) {
    const batch::Reading& reading = job.reading.value();
    std::vector<batch::Judged> judged(reading.commands.size());
    // Only a command that can work makes what another lacks, so two in a loop do not vouch for each other.
    // All are taken to fail at first, and each round clears one more, or none.
    for (const Job& command : job.commands) {
        judged[command.line.index].fault = Fault::fails;
    }
    EarlierLines earlier(job, judged);
    for (std::size_t round = 0; round <= of_each.size(); ++round) {
        for (std::size_t index = 0; index < of_each.size(); ++index) {
            Findings own = of_each[index];
            judged[job.commands[index].line.index] =
                judge(round == of_each.size() ? of_each[index] : own, job.commands[index], earlier);
        }
    }
    // The job would end as FAILED, but a refusal would cost it the part that matters.
    for (std::size_t index = 0; index < of_each.size(); ++index) {
        const std::size_t line = job.commands[index].line.index;
        if (judged[line].fault != Fault::none && batch::is_afterthought(reading, judged, line)) {
            judged[line].fault = Fault::none;
            for (Finding& finding : of_each[index].found) {
                finding.cast_doubt("the job's work with PyTorch comes first, and would be done");
            }
        }
    }
    const std::vector<bool> blamed = culprits(reading, judged);
    for (std::size_t index = 0; index < of_each.size(); ++index) {
        const batch::Command& line = job.commands[index].line;
        if (of_each[index].found.empty()) {
            continue;
        }
        // A question that the script asks may have any answer, unless that leaves it nothing to do.
        const bool is_question = line.is_tested && is_snippet(job.commands[index]) &&
                                 !keeps_from_work(reading, judged, line.index);
        if (!blamed[line.index] && (is_question || !batch::is_expected(reading, judged, line.index))) {
            of_each[index].found.clear();
        }
        of_each[index] = as_part_of_script(std::move(of_each[index]), line,
                                           blamed[line.index] ? "" : why_job_may_work(line, reading, judged));
    }
    Findings all = combine(of_each, job.policy(), {.basis = false}).findings;
    add_mistakes(job, judged, all);
    if (const batch::Unjudged* const first = first_unjudged(reading)) {
        all.not_checked.push_back({"batch", at_line(first->cause, first->why)});
    }
    return all;
}

}  // namespace torch_env::nested
