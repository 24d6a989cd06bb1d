// Lists, chains, pipelines, branches and loops.
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "batch/shell.hpp"
#include "batch/utilities.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

using Type = Statement::Type;

constexpr int statement_limit = 5000;
constexpr int depth_limit = 16;
constexpr std::size_t round_limit = 32;

void append(Outcome::Commands& commands, const Outcome::Commands& more) {
    commands.insert(commands.end(), more.begin(), more.end());
}

bool exits_with_failure(const Statement& statement) {
    if (statement.type == Type::list && !statement.parts.empty()) {
        return exits_with_failure(statement.parts.back());
    }
    return statement.type == Type::simple && statement.words.size() == 2 &&
           statement.words[0].literal() == "exit" &&
           parse_integer(statement.words[1].literal()).value_or(0) != 0;
}

}  // namespace

Outcome Shell::stop(const std::string& why) {
    if (Reading& reading = progress_->reading; reading.stop.empty()) {
        reading.stop = why;
        reading.stopped_at = place_;
        reading.environment_at_stop = variables_.exported;
    }
    return {std::nullopt};
}

std::string Shell::named(const std::string& command) const {
    return contains(literals_, command) ? fmt::format("`{}`", command) : "the command";
}

Outcome Shell::run(const Statement& statement) {
    // Text from a variable or a command line has the line of the statement that runs it.
    place_.line = statement.line > 0 ? statement.line : place_.line;
    if (statement.line > 0) {
        literals_.clear();
        std::ranges::transform(statement.words, std::back_inserter(literals_), &Word::literal);
    }
    if (++progress_->statements > statement_limit) {
        return stop("the script is too long to follow");
    }
    note_redirections(statement);
    switch (goes_on() ? statement.type : Type::function) {
        case Type::simple:
            return run_simple(statement);
        case Type::pipeline:
            return run_pipeline(statement);
        case Type::both:
        case Type::either:
            return run_chain(statement);
        case Type::negation: {
            const Outcome inner = run_tested(statement.parts[0]);
            return inner.failing.empty() && inner.succeeded ? Outcome{!*inner.succeeded}
                                                            : Outcome{std::nullopt};
        }
        case Type::list:
            return run_list(statement);
        case Type::subshell:
            return Shell(*this).run_whole(statement.parts[0]);
        case Type::background:
            Shell(*this).run_whole(statement.parts[0]);
            return {};
        case Type::condition:
            return run_condition(statement);
        case Type::choice:
            return run_choice(statement);
        case Type::for_each:
            return run_for_each(statement);
        case Type::loop:
            return pass_over(statement);
        case Type::function:
            functions_.insert(statement.words.empty() ? "" : statement.words[0].literal());
            return {};
        default:
            return stop("its shell syntax is not understood");
    }
}

// As a process of its own.
Outcome Shell::run_whole(const Statement& statement) {
    fatal_.clear();
    Outcome outcome = run(statement);
    append(outcome.failing, fatal_);
    return {outcome.succeeded, outcome.failing, outcome.failing};
}

// In this shell. With no `file`, the text belongs to the present line.
Outcome Shell::run_text(const std::string& text, const std::string& file) {
    if (contains(text, "\r\n")) {
        return stop(fmt::format("{} has DOS line ends, which the shell does not take as such",
                                file.empty() ? "the text" : file_name(file)));
    }
    if (progress_->depth >= depth_limit) {
        return stop("its scripts are nested too deeply");
    }
    Statement all = parse(text);
    const std::function<void(Statement&)> forget_lines = [&forget_lines](Statement& statement) {
        statement.line = 0;
        std::ranges::for_each(statement.parts, forget_lines);
    };
    const program::Place outer = place_;
    if (file.empty()) {
        forget_lines(all);
    } else {
        place_.file = file;
    }
    ++progress_->depth;
    Outcome outcome = run(all);
    --progress_->depth;
    place_ = outer;
    return outcome;
}

Outcome Shell::run_list(const Statement& list) {
    Outcome outcome;
    for (auto next = list.parts.begin(); next != list.parts.end() && goes_on(); ++next) {
        last_ = outcome = run(*next);
        if (errexit_) {
            append(fatal_, outcome.aborting);
            if (outcome.succeeded == false && next->type == Type::simple) {
                stop("the line fails, and `set -e` ends the script");
            }
        }
        if (Reading& reading = progress_->reading; !reading.stop.empty()) {
            reading.more_work = reading.more_work || std::any_of(next, list.parts.end(), may_do_work);
            return {std::nullopt};
        }
    }
    return outcome;
}

// Where the status is looked at, `set -e` does not act.
Outcome Shell::run_tested(const Statement& statement) {
    const bool errexit = std::exchange(errexit_, false);
    Outcome outcome = run(statement);
    errexit_ = errexit_ || errexit;
    return outcome;
}

Outcome Shell::run_chain(const Statement& chain) {
    const Statement& second = chain.parts[1];
    Outcome first = run_tested(chain.parts[0]);
    first.aborting.clear();
    // A Python command is taken to work: if it does not, that is the finding.
    if (!goes_on() || (first.failing.empty() && first.succeeded == (chain.type == Type::either))) {
        return first;
    }
    if (chain.type == Type::either && !first.failing.empty()) {
        for (const std::size_t index : first.failing) {
            progress_->reading.commands[index].tolerated = !exits_with_failure(second);
        }
        append(fatal_, exits_with_failure(second) ? first.failing : Outcome::Commands{});
        pass_over(second);
        return {};
    }
    if (!first.succeeded) {
        return pass_over(second);
    }
    last_ = first;
    Outcome outcome = run(second);
    append(outcome.failing, first.failing);
    return outcome;
}

Outcome Shell::run_pipeline(const Statement& pipeline) {
    Outcome outcome;
    for (const Statement& stage : pipeline.parts) {
        const Outcome::Commands earlier = pipefail_ ? outcome.failing : Outcome::Commands{};
        outcome = goes_on() ? Shell(*this).run_whole(stage) : Outcome{std::nullopt};
        append(outcome.failing, earlier);
    }
    outcome.aborting = outcome.failing;
    outcome.succeeded = outcome.failing.empty() ? outcome.succeeded : true;
    return outcome;
}

Outcome Shell::run_condition(const Statement& condition) {
    const std::vector<Statement>& parts = condition.parts;
    for (std::size_t index = 0; index + 1 < parts.size(); index += 2) {
        const Outcome test = run_tested(parts[index]);
        for (const std::size_t command : test.failing) {
            progress_->reading.commands[command].tolerated = true;
        }
        if (!test.succeeded || !test.failing.empty()) {
            Statement rest{Type::list};
            rest.parts.assign(parts.begin() + static_cast<std::ptrdiff_t>(index) + 1, parts.end());
            return pass_over(rest);
        }
        if (*test.succeeded) {
            return run(parts[index + 1]);
        }
    }
    return parts.size() % 2 == 1 ? run(parts.back()) : Outcome{};
}

Outcome Shell::run_choice(const Statement& choice) {
    const std::string subject = text_of(choice.words[0]);
    for (const Statement& branch : choice.parts) {
        for (const Word& word : branch.words) {
            const std::string pattern = text_of(word);
            if (!in_sourced_file_ || !is_known(subject + pattern)) {
                return pass_over(choice);
            }
            if (fnmatch(pattern.c_str(), subject.c_str(), 0) == 0) {
                return run(branch);
            }
        }
    }
    return {};
}

Outcome Shell::run_for_each(const Statement& loop) {
    const Strings values = fields_of({loop.words.begin() + 1, loop.words.end()});
    if (values.size() > round_limit || !std::ranges::all_of(values, is_known)) {
        return pass_over(loop);
    }
    Outcome outcome;
    for (const std::string& value : values) {
        if (goes_on()) {
            assign(fmt::format("{}={}", loop.words[0].literal(), value), false);
            outcome = run(loop.parts[0]);
        }
    }
    return outcome;
}

// For lines that may or may not run.
Outcome Shell::pass_over(const Statement& statement) {
    return can_pass_over(statement) ? Outcome{std::nullopt} : stop("the script branches");
}

bool Shell::can_pass_over(const Statement& statement) {
    note_redirections(statement);
    const auto forget = [this](const std::string& name) {
        variables_.set(name, std::string(unknown));
        return !steers_python(name);
    };
    if (statement.type == Type::unreadable ||
        (statement.type == Type::for_each && !forget(statement.words[0].literal()))) {
        return false;
    }
    if (statement.type == Type::function) {
        functions_.insert(statement.words[0].literal());
    }
    if (statement.type != Type::simple) {
        return std::ranges::all_of(statement.parts,
                                   [this](const Statement& part) { return can_pass_over(part); });
    }
    const Strings words = fields_of(statement.words);
    const auto command = std::ranges::find_if(statement.words, [](const Word& word) {
        return word.assigned_name().empty() && word.literal() != "export";
    });
    if (command == statement.words.end()) {
        return std::ranges::all_of(statement.words,
                                   [&](const Word& word) { return forget(word.assigned_name()); });
    }
    // A job that gives up has failed either way.
    return goes_on() && !words.empty() && !functions_.contains(words[0]) &&
           (is_harmless(words) || exits_with_failure(statement));
}

void Shell::note_redirections(const Statement& statement) {
    for (const Word& word : statement.inputs) {
        text_of(word);
    }
    for (const Word& word : statement.outputs) {
        const std::string path = text_of(word);
        progress_->written.push_back(file_name(path));
        if (may_be_code(path)) {
            stop("the line writes a file that may be code");
        }
    }
}

}  // namespace torch_env::batch
