// The commands that change the shell itself.
#include <algorithm>
#include <array>
#include <utility>

#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env::batch {
namespace {

Shells set(Shell shell, const Values& words) {
    std::size_t next = 1;
    for (; next < words.size() && (words[next].raw().starts_with('-') || words[next].raw().starts_with('+'));
         ++next) {
        const std::string& word = words[next].raw();
        if (word == "--") {
            set_arguments(shell, from(words, next + 1));
            return with_status(std::move(shell), "0");
        }
        for (const char letter : word.size() > 1 ? word.substr(1) : "?") {
            const std::string name =
                letter == 'o' && next + 1 < words.size() ? words[++next].raw() : std::string(1, letter);
            if (!set_option(shell.settings, name, word[0] == '-') ||
                (name == "pipefail" && !shell.progress->at.is_bash)) {
                return not_followed(std::move(shell), words);
            }
        }
    }
    if (next < words.size() && words[next].raw().starts_with(Value::gap)) {
        return not_followed(std::move(shell), words);
    }
    if (next < words.size()) {
        set_arguments(shell, from(words, next));
    }
    print(shell, words.size() == 1 ? Value::unknown() : Value());
    return with_status(std::move(shell), "0");
}

Shells shopt(Shell shell, const Values& words) {
    Values names = words;
    const std::string letters = take_options(names);
    if (!contains(letters, "s") && !contains(letters, "u")) {
        print(shell, Value::unknown());
        return with_outcome(std::move(shell), std::nullopt);
    }
    for (const Value& name : names) {
        if (!set_option(shell.settings, name.raw(), contains(letters, "s"))) {
            return not_followed(std::move(shell), words);
        }
    }
    return with_status(std::move(shell), "0");
}

Shells shift(Shell shell, const Values& words) {
    const Values arguments = shell.variables.get("@").items;
    const long count = words.size() > 1 ? words[1].number().value_or(-1) : 1;
    const auto end = arguments.begin() + std::clamp(count, 0L, std::ssize(arguments));
    if (count < 0 || std::any_of(arguments.begin(), end, std::mem_fn(&Value::spreads))) {
        set_arguments(shell, {Value::any_words()});
        return as_usual(std::move(shell));
    }
    if (count > std::ssize(arguments)) {
        return shell.progress->at.is_bash ? with_status(std::move(shell), "1")
                                          : not_followed(std::move(shell), words);
    }
    set_arguments(shell, {end, arguments.end()});
    return with_status(std::move(shell), "0");
}

Shells getopts(Shell shell, const Values& words) {
    if (words.size() < 3 || !is_name(words[2].raw())) {
        return not_followed(std::move(shell), words);
    }
    const Values arguments = words.size() > 3 ? from(words, 3) : shell.variables.get("@").items;
    const long first = shell.variables.value("OPTIND").number().value_or(0);
    const long within = shell.variables.value("getopts offset").number().value_or(0);
    auto index = static_cast<std::size_t>(first);
    auto offset = static_cast<std::size_t>(within);
    const Value word = first > 0 && index <= arguments.size() ? arguments[index - 1] : Value();
    const std::string& raw = word.raw();
    const auto answer = [&](const Value& option, const std::optional<Value>& argument,
                            std::optional<bool> goes_on) {
        assign(shell, words[2].raw(), option);
        shell.variables.set("OPTARG", {});
        if (argument) {
            assign(shell, "OPTARG", *argument);
        }
        assign(shell, "OPTIND", goes_on ? Value(std::to_string(index)) : Value::unknown());
        shell.variables.set("getopts offset", {{std::to_string(offset)}});
        return with_outcome(std::move(shell), goes_on);
    };
    if (first <= 0 || within <= 0 || !words[1].is_known() || !word.is_known() || !are_countable(arguments) ||
        index > arguments.size() + 1 || (offset > 1 && offset >= raw.size())) {
        return answer(Value::unknown(), Value::unknown(), std::nullopt);
    }
    if (raw.size() < 2 || raw[0] != '-' || raw == "--") {
        index += raw == "--" ? 1 : 0;
        return answer("?", std::nullopt, false);
    }
    const std::string letter = raw.substr(offset++, 1);
    const std::string& accepted = words[1].raw();
    const bool is_quiet = accepted.starts_with(':');
    const bool is_accepted = letter != ":" && contains(accepted, letter);
    const bool takes_value = is_accepted && contains(accepted, letter + ":");
    const std::string rest = raw.substr(offset);
    if (rest.empty() || takes_value) {
        ++index;
        offset = 1;
    }
    if (!is_accepted || (takes_value && rest.empty() && index > arguments.size())) {
        return answer(is_accepted && is_quiet ? ":" : "?",
                      is_quiet ? std::optional<Value>(letter) : std::nullopt, true);
    }
    return answer(letter,
                  !takes_value   ? std::optional<Value>()
                  : rest.empty() ? arguments[index++ - 1]
                                 : rest,
                  true);
}

Shells leave(Shell shell, const Values& words) {
    const Context& at = shell.progress->at;
    const bool returns = words[0].raw() == "return";
    if (returns && at.functions == 0 && !at.in_sourced_file) {
        return at.is_bash ? with_status(std::move(shell), "2") : not_followed(std::move(shell), words);
    }
    Value status = words.size() > 1 ? words[1] : at.in_trap ? Value::of({}) : shell.status;
    if (const std::optional<long> number = status.number()) {
        status = Value::of((*number % 256 + 256) % 256);
    } else if (status.hint() != Value::Hint::positive) {
        status = Value::of({});
    }
    shell.usually_succeeds = shell.usually_succeeds && words.size() == 1;
    if (returns) {
        shell.status = status;
        shell.flow = Shell::Flow::returned;
    } else {
        end_shell(shell, status);
    }
    return only(std::move(shell));
}

Shells leave_round(Shell shell, const Values& words) {
    const long count = words.size() > 1 ? words[1].number().value_or(0) : 1;
    if (count < 1) {
        return not_followed(std::move(shell), words);
    }
    shell.status = "0";
    shell.loops_to_leave = static_cast<int>(std::min<long>(count, shell.progress->at.loops));
    if (shell.loops_to_leave > 0) {
        shell.flow = words[0].raw() == "break" ? Shell::Flow::left_loop : Shell::Flow::next_round;
    }
    return only(std::move(shell));
}

Shells exec(Shell shell, const Values& words) {
    if (words.size() == 1) {
        shell.output +=
            shell.progress->at.captures || !shell.output.raw().empty() ? Value::unknown() : Value();
        return with_status(std::move(shell), "0");
    }
    if (words[1].raw().starts_with('-')) {
        return not_followed(std::move(shell), words);
    }
    Shells results = run_program(std::move(shell), from(words, 1));
    for (Shell& result : results) {
        result.settings.on_exit = {};
        end_shell(result, result.status);
    }
    return results;
}

// A signal comes from outside, long after a doomed command has failed.
Shells trap(Shell shell, const Values& words) {
    const Values operands = from(words, words.size() > 1 && words[1].raw() == "--" ? 2 : 1);
    const Value action = operands.size() < 2 || operands[0].raw() == "-" ? Value() : operands[0];
    for (const Value& signal : from(operands, operands.size() == 1 ? 0 : 1)) {
        const std::string name = to_lower(signal.raw());
        if (!signal.is_known() || is_one_of(name, "debug return") || action.raw().starts_with('-')) {
            return not_followed(std::move(shell), words);
        }
        if (is_one_of(name, "exit 0")) {
            shell.settings.on_exit = action;
        } else if (name == "err" && shell.progress->at.is_bash) {
            shell.settings.on_error = action;
            shell.settings.depth_of_on_error = shell.progress->at.functions;
        }
    }
    return with_status(std::move(shell), "0");
}

Shells let(Shell shell, const Values& words) {
    std::optional<long> last = 0;
    for (const Value& word : from(words, 1)) {
        last = calculate(shell, word);
    }
    return with_outcome(std::move(shell), last ? std::optional(*last != 0) : std::nullopt);
}

// `command -v NAME`, `type`, `which` and `hash`. The nodes may have other programs of the system's.
Shells look_for(Shell shell, const Values& words) {
    Values names = words;
    const std::string letters = take_options(names);
    const bool wants_file = words[0].raw() == "which";
    const std::string name =
        names.size() == 1 && names[0].is_known() && (letters.empty() || letters == "v") ? names[0].raw() : "";
    const bool is_own = is_function(shell, name) ||
                        (is_one_of(name, "module ml") ? shell.settings.has_module
                                                      : name == "conda" && shell.settings.has_conda);
    const Found found = name.empty() ? Found{} : find_on_path(shell, name);
    const bool is_sure =
        !name.empty() && !shell.lost && !found.doubt && shell.settings.conda == Settings::Conda::known &&
        (find_builtin(name) == nullptr || is_one_of(name, "conda mamba micromamba module")) &&
        (shell.variables.is_on_node() || program::is_python_command(file_name(name)) ||
         is_one_of(name, "conda mamba micromamba module uv pixi"));
    if (is_own && !wants_file && !shell.lost && shell.functions.find(name) == nullptr) {
        print(shell, words[0].raw() == "command" ? Value(name + "\n") : Value::unknown());
        return with_status(std::move(shell), "0");
    }
    if (!is_sure || (is_own && !wants_file)) {
        const Variable* const function = shell.functions.find(name);
        const bool is_defined =
            function != nullptr && !wants_file && are_countable(function->items) && is_own;
        print(shell, words[0].raw() == "hash" ? Value() : Value::unknown());
        return with_outcome(std::move(shell),
                            is_defined || names.empty() ? std::optional(true) : std::nullopt);
    }
    // The script ends here for want of Python, which that command's checks can explain.
    const Context& at = shell.progress->at;
    if (!found.path && shell.settings.errexit && !at.is_tested && !at.captures &&
        at.copies_in_background == 0 && is_one_of(name, "python python3")) {
        return run_program(std::move(shell), {name, "--version"});
    }
    for (const std::string& folder :
         found.path ? Strings{*found.path} : split(shell.variables.value("PATH").raw(), ':')) {
        rest_on(shell, path_of(shell, folder).raw());
    }
    const bool prints_path = is_one_of(words[0].raw(), "command which") && !contains(name, "/");
    print(shell, !found.path ? Value() : prints_path ? Value(*found.path + "\n") : Value::unknown());
    return with_status(std::move(shell), found.path ? "0" : some_failure());
}

Shells command(Shell shell, const Values& words) {
    Values rest = words;
    const std::string letters = take_options(rest);
    if (letters == "v" || letters == "V") {
        return look_for(std::move(shell), words);
    }
    if (!letters.empty() && letters != "-") {
        return not_followed(std::move(shell), words);
    }
    return rest.empty() ? with_status(std::move(shell), "0") : run_builtin_or_program(std::move(shell), rest);
}

Shells alias(Shell shell, const Values& words) {
    for (const Value& word : from(words, 1)) {
        if (shell.settings.expand_aliases && contains(word.raw(), "=")) {
            define(shell, word.raw().substr(0, word.raw().find('=')), nullptr);
        }
    }
    return as_usual(std::move(shell));
}

Shells eval(Shell shell, const Values& words) {
    return run_text(std::move(shell), joined(from(words, 1), " "));
}

}  // namespace

Shells not_followed(Shell shell, const Values& words) {
    return lost(std::move(shell), Reason::unread_lines,
                fmt::format("`{}` is used in a way that is not followed", words[0].raw()));
}

// Past the options, whose letters are returned.
std::string take_options(Values& words) {
    std::string letters;
    auto word = words.begin() + 1;
    for (; word != words.end() && word->raw().size() > 1 && word->raw()[0] == '-' && !letters.ends_with('-');
         ++word) {
        letters += word->raw().substr(1);
    }
    words.erase(words.begin(), word);
    return letters;
}

bool set_option(Settings& settings, const std::string& name, bool on) {
    constexpr std::array<std::pair<std::string_view, bool Settings::*>, 10> options{{
        {"e errexit", &Settings::errexit},
        {"u nounset", &Settings::nounset},
        {"pipefail", &Settings::pipefail},
        {"a allexport", &Settings::allexport},
        {"f noglob", &Settings::noglob},
        {"E errtrace", &Settings::errtrace},
        {"x xtrace", &Settings::xtrace},
        {"nullglob", &Settings::nullglob},
        {"inherit_errexit", &Settings::inherit_errexit},
        {"expand_aliases", &Settings::expand_aliases},
    }};
    for (const auto& [names, member] : options) {
        if (is_one_of(name, names)) {
            settings.*member = on;
            return true;
        }
    }
    if (is_one_of(name, "dotglob globstar nocaseglob")) {
        settings.other_globs = true;
        return true;
    }
    return is_one_of(name,
                     "v verbose h hashall m monitor b notify T functrace H histexpand history vi emacs "
                     "ignoreeof extglob histappend checkwinsize cmdhist cdspell autocd direxpand progcomp");
}

Builtin find_builtin(const std::string& name) {
    static const std::map<std::string, Builtin, std::less<>> builtins = [] {
        const std::vector<std::pair<std::string_view, Builtin>> rows{
            {"set", set},
            {"shopt", shopt},
            {"shift", shift},
            {"getopts", getopts},
            {"cd", cd},
            {"pushd popd", pushd_or_popd},
            {"exit return", leave},
            {"break continue", leave_round},
            {"exec", exec},
            {"trap", trap},
            {"read mapfile readarray", read_input},
            {"let", let},
            {"type which hash", look_for},
            {"command builtin", command},
            {"alias", alias},
            {"eval", eval},
            {"unset", unset},
            {"test [", run_test},
            {". source", source},
            {"module ml", module},
            {"conda mamba micromamba", conda},
            {"enable fc bind logout", not_followed},
        };
        std::map<std::string, Builtin, std::less<>> all;
        for (const auto& [names, builtin] : rows) {
            for (const std::string& one : split(names, ' ')) {
                all[one] = builtin;
            }
        }
        return all;
    }();
    const auto found = builtins.find(name);
    return found == builtins.end() ? nullptr : found->second;
}

}  // namespace torch_env::batch
