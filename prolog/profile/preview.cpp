#include "profile/preview.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/process.hpp"

namespace torch_env::profile {
namespace {

constexpr std::string_view withheld_marker = "@torch-env-withheld ";

Environment for_preview(Environment environment) {
    for (const char* outranks_ours : {"LUA_INIT_5_2", "LUA_INIT_5_3", "LUA_INIT_5_4", "LUA_INIT_5_5"}) {
        environment.unset(outranks_ours);
    }
    environment.apply({{"LUA_INIT", '@' + shared_file("modulefiles/preview/lmod.lua")},
                       {"_TORCH_ENV_TCL_LIBRARY", environment.find("TCL_LIBRARY")},
                       {"TCL_LIBRARY", shared_file("modulefiles/preview")}});
    return environment;
}

// Moves what modulefiles/preview has said out of the messages.
void collect_withheld(ShellOutcome& outcome) {
    Strings messages;
    for (const std::string& line : split(outcome.messages, '\n')) {
        if (!line.starts_with(withheld_marker)) {
            messages.push_back(line);
            continue;
        }
        const std::string said = line.substr(withheld_marker.size());
        outcome.withheld.anything = true;
        outcome.withheld.query = outcome.withheld.query || said.starts_with("query");
        outcome.withheld.query_of_hook = outcome.withheld.query_of_hook || said.starts_with("hook");
        outcome.withheld.shell += said.starts_with("shell ") ? said.substr(said.find(' ') + 1) + '\n' : "";
    }
    outcome.messages = join(messages, "\n");
}

// Takes a word up to its ";", unless the shell would have to expand something in it.
std::optional<std::string> take_literal(std::string_view& text) {
    std::string value;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        const std::string_view next = text.substr(at + 1, 1);
        if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
            quote = quote == 0 ? letter : '\0';
        } else if (letter == '\\' && quote != '\'' && (quote == 0 || contains("$`\"\\", next))) {
            value += text.substr(++at, 1);
        } else if (letter == ';' && quote == 0) {
            text.remove_prefix(at + 1);
            return value;
        } else if (quote != '\'' && contains(quote == 0 ? "$`~ \t\n&|<>()" : "$`", {&letter, 1})) {
            return std::nullopt;
        } else {
            value += letter;
        }
    }
    return std::nullopt;
}

// Both module systems write NAME=VALUE; and then export NAME;
bool take_assignment(std::string_view& text, Patch& changes) {
    const std::size_t equals = text.find_first_of("= \n");
    if (equals == std::string_view::npos || text[equals] != '=') {
        return false;
    }
    const std::string name(text.substr(0, equals));
    std::string_view rest = text.substr(equals + 1);
    const auto value = take_literal(rest);
    const std::string exported = fmt::format("export {};", name);
    if (!value || rest.empty() || !rest.substr(1).starts_with(exported)) {
        return false;
    }
    changes[name] = value;
    text = rest.substr(1 + exported.size());
    return true;
}

std::string take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return std::string(trim(line));
}

bool leaves_variables_alone(const std::string& line) {
    return line.empty() || line == "test 0;" ||
           std::ranges::any_of(
               Strings{"alias ", "unalias ", "unset -f ", "export -f ", "complete ", "[[ -n "},
               [&line](const std::string& start) { return line.starts_with(start); });
}

// The shell code that a module system prints. A line that is not its own comes from a modulefile.
Patch read_shell_code(std::string_view text, ShellOutcome& outcome) {
    Patch changes;
    while (!text.empty()) {
        if (take_assignment(text, changes)) {
            continue;
        }
        std::string line = take_line(text);
        const Strings words = split(line, ' ');
        if (words.size() == 2 && words[0] == "unset" && line.find(';') == line.size() - 1) {
            changes[words[1].substr(0, words[1].size() - 1)] = std::nullopt;
        } else if (words.size() > 2 && words[1] == "()" && words[2] == "{") {
            outcome.functions.push_back(words[0]);
            outcome.withheld.anything = true;  // only a real shell can hand it on
            while (!text.empty() && !line.ends_with("};") && !line.ends_with("-f " + words[0] + ';')) {
                line = take_line(text);
            }
        } else if (line == "false" || line == "test 0 = 1;") {
            outcome.failed = true;
        } else if (!leaves_variables_alone(line)) {
            outcome.withheld.anything = true;
            outcome.withheld.shell += line + '\n';
        }
    }
    return changes;
}

}  // namespace

Result<ShellOutcome> preview_module_command(const std::string& command, const Strings& arguments,
                                            const Environment& environment, Deadline deadline) {
    ProcessRequest request{{command, "bash"}, for_preview(for_module_system(environment))};
    request.arguments.insert(request.arguments.end(), arguments.begin(), arguments.end());
    request.environment.apply({{"LMOD_REDIRECT", "no"}, {"MODULES_REDIRECT_OUTPUT", "0"}});
    const Result<ProcessOutcome> run = run_process(request, deadline);
    if (!run) {
        return failure(run.error());
    }
    ShellOutcome outcome{environment, !run->succeeded(), std::string(trim(run->errors))};
    collect_withheld(outcome);
    if (run->exit_code < 0) {
        return failure(run->timed_out ? ErrorKind::timeout : ErrorKind::other, "{} {}\n{}", command,
                       run->ending(), outcome.messages);
    }
    for (const auto& [name, value] : read_shell_code(run->output, outcome)) {
        outcome.environment.apply({{name, value ? std::optional(with_newlines(*value)) : std::nullopt}});
        // Such a value may have been built from ours.
        outcome.withheld.anything = outcome.withheld.anything || contains(name, "TCL_LIBRARY");
    }
    return outcome;
}

Result<ShellOutcome> preview_script(const std::string& script, const Environment& environment,
                                    Deadline deadline) {
    const Environment start = for_preview(environment);
    Result<ShellOutcome> outcome = source_script(script, start, deadline);
    if (outcome) {
        const Patch changes = start.changes_to(outcome->environment);
        outcome->environment = environment;
        outcome->environment.apply(changes);
        collect_withheld(*outcome);
    }
    return outcome;
}

}  // namespace torch_env::profile
