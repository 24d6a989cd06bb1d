#include "batch/reading.hpp"

#include <algorithm>

#include "batch/file_system.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/runner.hpp"
#include "program/shebang.hpp"
#include "slurm/client_line.hpp"

namespace torch_env::batch {
namespace {

bool is_unusual(const Statement& statement) {
    Strings words;
    for (const Word& word : statement.words) {
        if (!words.empty() || !as_assignment(word)) {
            words.push_back(word.literal());
        }
    }
    if (!words.empty() && words[0] == "srun") {
        words = slurm::read_step(words).map(&slurm::StepLine::command).value_or(words);
    }
    // A shell with no arguments is for a person, unless it is given its input.
    const bool has_input = std::ranges::count(statement.redirections, 0, &Redirection::descriptor) > 0;
    const auto ends_in_shell = [](const Statement& stage) {
        return !stage.words.empty() && is_shell(stage.words.back().literal());
    };
    if (statement.type == Statement::Type::pipeline) {
        return std::ranges::any_of(statement.parts, ends_in_shell);
    }
    const bool is_usual = statement.type != Statement::Type::simple || words.empty() ||
                          is_everyday(words[0]) || is_one_of(words[0], "cd export unset set exit test [") ||
                          (words.size() == 1 && ((is_shell(words[0]) && !has_input) || words[0] == "env"));
    return !is_usual || statement.type == Statement::Type::unreadable;
}

// Also behind another program, and in a word that a shell may be given to run.
std::string runner_among(const std::vector<Word>& words) {
    Strings rest;
    std::ranges::transform(words, std::back_inserter(rest),
                           [](const Word& word) { return script::outline(word); });
    for (auto word = rest.begin(); word != rest.end(); ++word) {
        const bool is_text = contains(*word, " ") && rest.size() > 1;
        std::string name =
            is_text ? runner_used_in(*word)
                    : program::runner_name({word, rest.end() - word > 32 ? word + 32 : rest.end()});
        if (!name.empty()) {
            return name;
        }
    }
    return "";
}

// All that follows the interpreter is one argument, which neither a shell nor a plain `env` can use.
bool has_crowded_first_line(const std::string& text) {
    const Strings words = program::shebang_words(text, "");
    return words.size() == 2 && words[1].find_first_of(" \t") != std::string::npos &&
           (is_shell(words[0]) || (file_name(words[0]) == "env" && !words[1].starts_with('-')));
}

}  // namespace

Reading follow(const Start& start, const Tools& tools) {
    Progress progress{start, tools};
    progress.reading.events.emplace_back();
    Shell shell{&progress, Variables(start.environment, start.on_node), start.directory};
    shell.changes = Changes(progress.at.place);
    shell.variables.apply(start.foreseen);
    // A reading inside a container starts from what the outer one left unknown.
    for (const auto& [name, value] : start.environment.variables()) {
        if (!Value::from_shown(value).is_known()) {
            shell.variables.apply({{name, value}});
        }
    }
    progress.own_folder = first_folder(shell).raw();
    Values words;
    std::ranges::transform(start.command, std::back_inserter(words), Value::from_shown);
    Shells ends;
    if (!start.text) {
        ends = run_program(shell, words);
    } else if (const Strings first = interpreter_of(*start.text, start.command[0]);
               !first.empty() && contains(first[0], "/") && !first[0].starts_with('/') &&
               !exists(join_path(start.directory, first[0]))) {
        progress.at.place = {start.command[0], 1};
        note_mistake(shell, Mistake::Kind::interpreter, first[0], "");
        ends = with_status(shell, some_failure());
    } else if (has_crowded_first_line(*start.text)) {
        progress.at.place = {start.command[0], 1};
        note_mistake(shell, Mistake::Kind::first_line, "", "");
        ends = with_status(shell, some_failure());
    } else if (!first.empty() && is_shell(first[0])) {
        words.insert(words.begin(), first.begin(), first.end());
        ends = run_shell(shell, words, start.text);
    } else {
        ends = cannot_follow(shell, Reason::bad_script, "the script is not for bash or sh");
    }
    Sides sides = by_status(std::move(ends));
    for (Shell& end : sides.succeeded) {
        add_event(end, Event::Kind::success);
    }
    for (Shell& end : sides.failed) {
        add_event(end, Event::Kind::failure);
    }
    finish_commands(progress);
    if (progress.at_stop) {
        progress.reading.environment_at_stop = environment_of(*progress.at_stop, progress);
    }
    Reading& reading = progress.reading;
    if (reading.commands.empty() && reading.unjudged.empty() && reading.mistakes.empty() &&
        sides.succeeded.empty() && progress.last_exit) {
        reading.unjudged.push_back({Reason::bad_script, *progress.last_exit, *progress.last_exit,
                                    "the script seems to fail here, before any Python"});
    }
    return std::move(reading);
}

bool may_lead_to_python(std::string_view text) {
    const Strings first = interpreter_of(text, "");
    return (!first.empty() && !is_shell(first[0])) || script::has_statement_anywhere(parse(text), is_unusual);
}

bool looks_for_own_folder(std::string_view text) {
    return script::has_statement_anywhere(parse(text), [](const Statement& statement) {
        const std::vector<Word>& words = statement.words;
        return !words.empty() && is_one_of(words[0].literal(), "dirname realpath readlink") &&
               (script::reads_variable(words, "0") || script::reads_variable(words, "BASH_SOURCE"));
    });
}

std::string runner_used_in(std::string_view text) {
    std::string name;
    script::has_statement_anywhere(parse(text), [&name](const Statement& statement) {
        name = runner_among(statement.words);
        return !name.empty();
    });
    return name;
}

}  // namespace torch_env::batch
