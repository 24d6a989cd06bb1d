// What a statement reads and writes.
#include <algorithm>
#include <utility>

#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/activation.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_written_files = 32;

// What echo, printf or cat write to a file is kept, since that may be a script.
bool writes_known_text(const Shell& shell, const Statement& statement, const Value& path) {
    const std::string name = statement.type == Statement::Type::simple && !statement.words.empty()
                                 ? statement.words[0].literal()
                                 : "";
    return is_one_of(name, "echo printf cat") && path.is_known() && !path.raw().starts_with("/dev/") &&
           !path.raw().ends_with(".log") && shell.files.differences({}).size() < most_written_files;
}

bool has_first_line(const Shell& shell, const Value& name) {
    const Value path = path_of(shell, name);
    const Changes& changes = shell.changes;
    return path.is_known() && !changes.may_change_data && !changes.after_python &&
           !changes.touches(path.raw()) && is_plain_file(path.raw()) &&
           contains(read_file(path.raw(), 4096).value_or(""), "\n") && looks_at(shell, path.raw());
}

// The folder that a file would be written to, if that is sure to be missing.
std::optional<std::string> missing_folder_of(const Shell& shell, const Value& name) {
    const std::string path = path_of(shell, name).raw();
    const std::string folder = parent_path(path.substr(0, path.find(Value::gap)) + 'x');
    const auto is_of_log = [&folder](const std::string& log) {
        return is_inside(log, program::tidy_path("", folder));
    };
    const bool is_missing = path.starts_with('/') && !shell.lost && !shell.changes.may_change_data &&
                            !exists(folder) && !may_be_made(shell, folder) && !is_supposed(shell, folder) &&
                            std::ranges::none_of(shell.progress->start.logs, is_of_log) &&
                            looks_at(shell, folder);
    return is_missing ? std::optional(folder) : std::nullopt;
}

// Notes the mistake, if a program's output cannot be opened.
bool lacks_folder(Shell& shell, const Statement& statement, const Values& written) {
    // Other statements, and the shell's own commands, may end the shell or set variables all the same.
    const std::string command = statement.type == Statement::Type::simple && !statement.words.empty()
                                    ? statement.words[0].literal()
                                    : "";
    const bool is_program = !command.empty() && !contains(command, "=") && find_builtin(command) == nullptr &&
                            !is_everyday(command) && !is_one_of(command, declaring);
    for (const Value& target : is_program ? written : Values{}) {
        if (const auto folder = missing_folder_of(shell, target)) {
            note_mistake(shell, Mistake::Kind::output_folder, *folder, parent_path(target.raw()));
            return true;
        }
    }
    return false;
}

}  // namespace

Shells run_redirected(Shell shell, const Statement& statement) {
    using Kind = Redirection::Type;
    const Scope scope(*shell.progress);
    std::optional<std::string> kept;
    Value text;
    bool may_fail = false;
    Values written;
    // For a program, bash expands the targets in the child, so what that sets or ends is not this shell.
    const auto has_effect = [](const Redirection& one) {
        return !one.target->parts.empty() && one.target->literal().empty();
    };
    const std::optional<Shell> outer =
        statement.type == Statement::Type::simple && std::ranges::any_of(statement.redirections, has_effect)
            ? std::optional(shell)
            : std::nullopt;
    for (const Redirection& redirection : statement.redirections) {
        // A substitution in the command's own words does not see these, but nor does it read or print here.
        const Value target = expand_text(shell, *redirection.target);
        const bool is_file = redirection.type == Kind::output || redirection.type == Kind::append ||
                             (redirection.type == Kind::duplicate && target.is_known() && !target.number() &&
                              target.raw() != "-");
        may_fail =
            may_fail || ((is_file || redirection.type == Kind::input) && !target.raw().starts_with("/dev/"));
        if (redirection.descriptor == 0) {
            scope.at.input = redirection.type == Kind::text && statement.type == Statement::Type::simple
                                 ? target
                                 : Value::unknown();
            shell.has_line_to_read = redirection.type == Kind::input &&
                                     statement.type == Statement::Type::loop && has_first_line(shell, target);
        } else if (redirection.descriptor == 1) {
            const Value path = path_of(shell, target);
            const Variable* const earlier = written_file(shell, path.raw());
            const bool is_whole = redirection.type == Kind::output || (is_file && earlier != nullptr);
            kept = is_whole && writes_known_text(shell, statement, path) ? std::optional(path.raw())
                                                                         : std::nullopt;
            text = kept && redirection.type == Kind::append ? earlier->value() : Value();
            print(shell, target.raw() == "1" || target.raw() == "/dev/stdout" ? Value::unknown() : Value());
            scope.at.captures = kept.has_value();
        } else if (target.raw() == "1" && !statement.words.empty() &&
                   !is_everyday(statement.words[0].literal())) {
            print(shell, Value::unknown());
        }
        if (is_file) {
            written.push_back(target);
        }
    }
    if (outer && !shell.goes_on()) {
        Shells ways = with_status(*outer, some_failure());
        ways.push_back(std::move(shell));
        return ways;
    }
    if (outer && !shell.lost) {
        shell.variables.merge(outer->variables);
    }
    if (lacks_folder(shell, statement, written)) {
        const bool has_trap = shell.settings.on_error.is_empty() != true;
        return heed_status(with_status(std::move(shell), some_failure()), has_trap);
    }
    for (const Value& target : written) {
        note_write(shell, target, true);
    }
    const Value output = kept ? std::exchange(shell.output, text) : Value();
    Shells results = shell.goes_on() ? run_plain(only(std::move(shell)), statement) : only(std::move(shell));
    for (Shell& result : results) {
        result.has_line_to_read = false;
        if (kept) {
            result.files.set(replace_all(*kept, "/./", "/"), {{std::exchange(result.output, output)}});
        }
        // Python's own failure already stands for that of its redirection.
        if (may_fail && result.goes_on() && result.status.raw() == "0" &&
            statement.type == Statement::Type::simple &&
            result.progress->reading.events[result.event].kind != Event::Kind::works) {
            result = std::move(as_usual(std::move(result))[0]);
        }
    }
    return results;
}

}  // namespace torch_env::batch
