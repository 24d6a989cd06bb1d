// What a child process takes from its shell, and what it leaves there.
#include "batch/shell.hpp"

namespace torch_env::batch {

Shell subshell_of(Shell shell) {
    shell.settings.on_exit = {};
    shell.settings.on_error = shell.settings.errtrace ? shell.settings.on_error : Value();
    return shell;
}

Shells after_child(const Shell& parent, Shells children) {
    const auto finish = [](Shell child) {
        const Value trap = std::exchange(child.settings.on_exit, {});
        child.flow = Shell::Flow::on;
        return trap.is_empty() == true ? only(std::move(child)) : run_trap(std::move(child), trap);
    };
    return settle(each(each(std::move(children), finish), [&parent](Shell child) {
        Shell shell = parent;
        shell.files = std::move(child.files);
        shell.changes = std::move(child.changes);
        shell.made = std::move(child.made);
        shell.status = std::move(child.status);
        shell.usually_succeeds = child.usually_succeeds;
        shell.output = std::move(child.output);
        shell.event = child.event;
        return only(std::move(shell));
    }));
}

Value substitute(Shell& shell, const Statement& commands) {
    if (!shell.goes_on()) {
        return {};
    }
    const Scope scope(*shell.progress);
    scope.at.captures = true;
    scope.at.loops = 0;
    scope.at.input.reset();
    Shell child = subshell_of(shell);
    child.output = {};
    child.settings.errexit = child.settings.errexit && (child.settings.inherit_errexit || !scope.at.is_bash);
    // $(<FILE)
    const bool only_reads = commands.parts.size() == 1 && commands.parts[0].type == Statement::Type::simple &&
                            commands.parts[0].words.empty();
    print(child, only_reads ? Value::unknown() : Value());
    Shells results = after_child(
        shell, run(with_status(std::move(child), commands.parts.empty() ? "0" : shell.status), commands));
    if (results.empty()) {
        return Value::unknown();
    }
    const Value outer = shell.output;
    for (Shell& result : results) {
        const std::string& raw = result.output.raw();
        Value text = raw.substr(0, raw.find_last_not_of('\n') + 1);
        text.hides_syntax = result.output.hides_syntax;
        const bool is_one_gap = text.raw().size() == 1 && !text.is_known();
        result.output = is_one_gap && result.output.hint() != Value::Hint::none
                            ? Value::unknown(result.output.hint())
                            : text;
    }
    shell = merged(std::move(results));
    shell.has_substituted = true;
    return std::exchange(shell.output, outer);
}

}  // namespace torch_env::batch
