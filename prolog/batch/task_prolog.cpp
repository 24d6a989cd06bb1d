#include "batch/task_prolog.hpp"

#include <algorithm>

#include "batch/file_system.hpp"
#include "batch/value.hpp"
#include "core/files.hpp"
#include "script/search.hpp"

namespace torch_env::batch {
namespace {

using script::as_assignment, script::is_name, script::parse, script::Part, script::Redirection,
    script::Statement, script::Word;

// They print nothing, or nothing that Slurm would act on, and they bring no code.
constexpr std::string_view quiet_commands =
    ": true false test [ [[ let exit return break continue shift export unset set readonly local cd umask "
    "ulimit sleep mkdir chmod chown chgrp touch rm rmdir logger date hostname id whoami uname nvidia-smi";

std::string spelling(const Word& word) {
    return script::outline(word, Value::gap);
}

// Each adds the variables to `names`, and returns whether it knows all that Slurm could be told.
bool read_output(const std::string& output, Strings& names) {
    return std::ranges::all_of(split(output, '\n'), [&names](const std::string& line) {
        const Strings words = split(replace_all(trim(line), "=", " "), ' ');
        if (words.empty() || !is_one_of(words[0], "export unset")) {
            return words.empty() || contains(line.substr(0, line.find(Value::gap)), "=") ||
                   Value(words[0]).is_known();
        }
        names.push_back(words.size() > 1 ? words[1] : "");
        return is_name(names.back());
    });
}

// Every branch counts as taken.
bool read_statement(const Statement& statement, Strings& names) {
    const auto is_text = [](const Redirection& one) { return one.type == Redirection::Type::text; };
    const auto writes_code = [&](const Redirection& one) {
        return one.descriptor != 0 && may_be_code(spelling(*one.target));
    };
    if (statement.type == Statement::Type::unreadable ||
        std::ranges::any_of(statement.redirections, writes_code)) {
        return false;
    }
    const auto command =
        std::ranges::find_if(statement.words, [](const Word& word) { return !as_assignment(word); });
    if (statement.type != Statement::Type::simple || command == statement.words.end()) {
        return std::ranges::all_of(statement.parts,
                                   [&](const Statement& part) { return read_statement(part, names); });
    }
    const std::string name = file_name(spelling(*command));
    Strings arguments;
    std::transform(command + 1, statement.words.end(), std::back_inserter(arguments), spelling);
    if (name == "echo" || name == "printf") {
        std::erase_if(arguments, [](const std::string& word) { return is_one_of(word, "-e -n -en -ne --"); });
        const std::string printed = name == "echo" || arguments.empty()
                                        ? join(arguments, " ")
                                        : replace_all(arguments[0], "%", Value::unknown().raw());
        return read_output(replace_all(printed, "\\n", "\n"), names);
    }
    if (const auto text = std::ranges::find_if(statement.redirections, is_text);
        name == "cat" && arguments.empty() && text != statement.redirections.end()) {
        return read_output(spelling(*text->target), names);
    }
    return is_one_of(name, quiet_commands);
}

}  // namespace

std::optional<Strings> variables_of_prolog(const std::string& text) {
    const Strings shell = interpreter_of(text, "");
    Strings names;
    const bool is_understood = !shell.empty() && is_one_of(file_name(shell[0]), "sh bash dash") &&
                               read_statement(parse(text), names);
    return is_understood ? std::optional(names) : std::nullopt;
}

}  // namespace torch_env::batch
