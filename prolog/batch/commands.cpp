// Simple commands: their assignments, and whether the name is a function's, a builtin's or a program's.
#include <algorithm>

#include "batch/shell.hpp"

namespace torch_env::batch {
namespace {

Shells call(Shell&& shell, const Values& words) {
    Progress& progress = *shell.progress;
    const std::optional<long> index = shell.functions.find(words[0].raw())->value().number();
    const Function function = index ? progress.functions[static_cast<std::size_t>(*index)] : Function{};
    if (function.body == nullptr) {
        const std::string why =
            named(shell, words[0]) + " is a shell function or an alias that cannot be read";
        return lost(std::move(shell), Reason::unread_lines, why);
    }
    const Scope scope(progress);
    const int depth = ++scope.at.functions;
    ++scope.at.nesting;
    scope.at.loops = 0;
    scope.at.input = Value::unknown();
    scope.at.place.file = function.file;
    for (const char* name : {"@", "BASH_SOURCE"}) {
        shell.shadowed[{depth, name}] = shell.variables.get(name);
    }
    set_arguments(shell, from(words, 1));
    shell.variables.set("BASH_SOURCE", {{function.source}});
    Shells results = run(only(std::move(shell)), *function.body);
    for (Shell& result : results) {
        result.flow = result.flow == Shell::Flow::returned ? Shell::Flow::on : result.flow;
        const auto first = result.shadowed.lower_bound({depth, ""});
        for (auto local = first; local != result.shadowed.end(); ++local) {
            // A trap on EXIT may see either.
            result.variables.set(local->first.second,
                                 result.goes_on() && !result.lost ? local->second : any_variable());
        }
        result.shadowed.erase(first, result.shadowed.end());
    }
    return results;
}

}  // namespace

void define(Shell& shell, const std::string& name, const Statement* body) {
    std::vector<Function>& functions = shell.progress->functions;
    const auto [entry, is_new] = shell.progress->function_numbers.emplace(body, std::ssize(functions));
    if (is_new) {
        functions.push_back({body, shell.progress->at.place.file, shell.variables.value("BASH_SOURCE")});
    }
    const Variable* const earlier = shell.functions.find(name);
    const bool is_exported = shell.settings.allexport || (earlier != nullptr && earlier->exported != false);
    shell.functions.set(name, {.items = {Value::of(entry->second)}, .exported = is_exported});
}

bool is_function(const Shell& shell, const std::string& name) {
    const Variable* const function = shell.functions.find(name);
    return function != nullptr && !function->items.empty();
}

void set_arguments(Shell& shell, Values arguments) {
    shell.variables.set("@", {.items = std::move(arguments), .shape = Variable::Shape::array});
}

Shells run_builtin_or_program(Shell&& shell, const Values& words) {
    const std::string& name = words[0].raw();
    if (!shell.progress->at.is_bash &&
        is_one_of(name, "source declare typeset let shopt pushd popd mapfile readarray builtin disown")) {
        shell.remark = std::make_shared<const std::string>(
            fmt::format("`{}` on line {} does nothing, since this shell is not bash", name,
                        shell.progress->at.place.line));
        rest_on(shell, "/bin/sh");
        note_mistake(shell, Mistake::Kind::no_bash, name, name);
        return with_status(std::move(shell), "127");
    }
    if (is_one_of(name, declaring)) {
        std::vector<Word> quoted;
        for (const Value& word : from(words, 1)) {
            quoted.push_back(
                {{{.quoted = !word.spreads, .text = word.spreads ? Value::unknown().raw() : word.raw()}}});
        }
        return declare(std::move(shell), name, quoted);
    }
    if (const Builtin builtin = find_builtin(name)) {
        return builtin(std::move(shell), words);
    }
    if (!words[0].is_known() && !contains(name, "/") && !shell.lost) {
        return lost(std::move(shell), Reason::unknown_value,
                    "the command is known only when the script runs");
    }
    return run_program(std::move(shell), words);
}

Shells run_simple(Shell&& shell, const Statement& statement) {
    std::vector<Assignment> assignments;
    while (assignments.size() < statement.words.size()) {
        std::optional<Assignment> assignment = as_assignment(statement.words[assignments.size()]);
        if (!assignment) {
            break;
        }
        assignments.push_back(*std::move(assignment));
    }
    if (const std::string name =
            assignments.empty() && !statement.words.empty() ? statement.words[0].literal() : "";
        is_one_of(name, shell.progress->at.is_bash ? declaring : "export readonly local") &&
        !is_function(shell, name)) {
        return declare(std::move(shell), name, from(statement.words, 1));
    }
    shell.has_substituted = false;
    const Values words = assignments.empty()
                             ? expand_fields(shell, statement.words)
                             : expand_fields(shell, from(statement.words, assignments.size()));
    // Assignments before a command are for that command alone.
    struct Earlier {
        Variable outer;
        std::size_t given = 0;
        long exports = 0;
    };
    std::map<std::string, Earlier> before;
    std::map<std::string, long>& exports = shell.progress->exports;
    for (const Assignment& assignment : assignments) {
        const Variable outer = shell.variables.get(assignment.name);
        assign(shell, assignment);
        if (!words.empty()) {
            const Variable inner{.items = {shell.variables.value(assignment.name)}, .exported = true};
            shell.variables.set(assignment.name, inner);
            before.emplace(assignment.name, Earlier{outer, 0, exports[assignment.name]}).first->second.given =
                inner.hash();
        }
    }
    if (!shell.goes_on() || words.empty()) {
        return shell.has_substituted ? only(std::move(shell)) : with_status(std::move(shell), "0");
    }
    shell.has_line_to_read = shell.has_line_to_read && !shell.has_substituted && words[0].raw() == "read";
    const bool may_keep = (!shell.progress->at.is_bash && find_builtin(words[0].raw()) != nullptr) ||
                          is_one_of(words[0].raw(), declaring);
    // Lines that unset one of these would uncover the variable behind it, as with a caller's local one.
    const int own_level = -1 - shell.progress->at.depth;
    for (const auto& [name, earlier] : before) {
        shell.shadowed.emplace(std::pair(own_level, name), earlier.outer);
    }
    Shells results = is_function(shell, words[0].raw()) ? call(std::move(shell), words)
                                                        : run_builtin_or_program(std::move(shell), words);
    for (Shell& result : results) {
        for (const auto& [name, earlier] : before) {
            result.shadowed.erase({own_level, name});
            // bash keeps one that a function exports, even as a local variable, and for a trap on EXIT.
            const bool is_as_given = !may_keep && result.flow != Shell::Flow::exited &&
                                     result.variables.get(name).hash() == earlier.given &&
                                     exports[name] == earlier.exports;
            result.variables.set(name, is_as_given ? earlier.outer : any_variable());
        }
    }
    return results;
}

}  // namespace torch_env::batch
