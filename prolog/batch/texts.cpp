// Text that the shell is given to run: a file, the words of `eval`, a trap.
#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {

const Statement& parsed(Progress& progress, const std::string& text, std::optional<int> line) {
    const auto [entry, is_new] = progress.parsed.try_emplace({text, line, progress.at.is_bash});
    if (is_new) {
        progress.bytes += 2 * text.size();
        progress.grammar.is_bash = progress.at.is_bash;
        entry->second = parse(text, progress.grammar, line);
    }
    return entry->second;
}

Shells run_text(Shell shell, const Value& text, const std::string& file) {
    if (contains(text.raw(), "\r\n")) {
        return lost(std::move(shell), Reason::bad_script,
                    fmt::format("{} has DOS line ends, which the shell does not take as such",
                                file.empty() ? "the text" : file_name(file)));
    }
    if (text.hides_syntax) {
        return lost(std::move(shell), Reason::unknown_value,
                    "the text to run is known only when the script runs");
    }
    const Scope scope(*shell.progress);
    ++scope.at.nesting;
    scope.at.in_expanded_text = file.empty();
    scope.at.place.file = file.empty() ? scope.at.place.file : file;
    const Statement& all =
        parsed(*shell.progress, text.raw(), file.empty() ? std::optional(scope.at.place.line) : std::nullopt);
    return all.parts.empty() ? with_status(std::move(shell), "0") : run(only(std::move(shell)), all);
}

// A trap leaves the status as it was, unless it ends the shell.
Shells run_trap(Shell shell, const Value& text) {
    const Scope scope(*shell.progress);
    scope.at.in_trap = true;
    scope.at.loops = 0;
    const Value status = shell.status;
    return each(run_text(std::move(shell), text),
                [&](Shell after) { return with_status(std::move(after), status); });
}

}  // namespace torch_env::batch
