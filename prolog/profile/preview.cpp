#include "profile/preview.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/files.hpp"
#include "core/ownership.hpp"
#include "core/process.hpp"
#include "profile/read_only.hpp"

namespace torch_env::profile {
namespace {

constexpr std::string_view withheld_marker = "@torch-env-withheld ";
constexpr std::string_view proof_of_guard = "@torch-env-withheld guarded";
// Put before a folder's name while a script must not find the folder.
constexpr std::string_view hidden = "/dev/null/@torch-env";

std::string is_yours(const std::string& file) {
    return fmt::format("{} is your own code, which runs only in the job", file);
}

Environment for_preview(Environment environment, Purpose purpose) {
    for (const char* outranks_ours : {"LUA_INIT_5_2", "LUA_INIT_5_3", "LUA_INIT_5_4", "LUA_INIT_5_5"}) {
        environment.unset(outranks_ours);
    }
    if (is_users_own(environment.get("TCL_LIBRARY"))) {
        environment.unset("TCL_LIBRARY");
    }
    environment.apply({{"LUA_INIT", '@' + shared_file("modulefiles/preview/lmod.lua")},
                       {"_TORCH_ENV_TCL_LIBRARY", environment.find("TCL_LIBRARY")},
                       {"TCL_LIBRARY", shared_file("modulefiles/preview")},
                       {"_TORCH_ENV_USER", std::to_string(getuid())},
                       {"_TORCH_ENV_SITE", site_root()},
                       {"_TORCH_ENV_FOR_JOB", purpose == Purpose::job ? "1" : "0"},
                       {"LMOD_REDIRECT", "no"},
                       {"MODULES_REDIRECT_OUTPUT", "0"}});
    return environment;
}

// Lmod reads the .version and .modulerc beside every module, though each speaks only for its own folder.
bool is_rc_of_other_module(const std::string& file, const Strings& modules, const Environment& environment) {
    return file_name(file).starts_with('.') &&
           std::ranges::any_of(environment.list("MODULEPATH"), [&](const std::string& root) {
               const Strings parts = split(is_inside(file, root) ? file.substr(root.size()) : "", '/');
               return parts.size() > 1 && std::ranges::none_of(modules, [&](const std::string& module) {
                          return module.substr(0, module.find('/')) == parts.front();
                      });
           });
}

// Moves what modulefiles/preview has said out of the messages. `asked` are the words of the command.
void collect_withheld(ShellOutcome& outcome, const Environment& start, Strings asked) {
    for (const std::string& module : outcome.environment.list("LOADEDMODULES")) {
        if (!contains(start.list("LOADEDMODULES"), module)) {
            asked.push_back(module);
        }
    }
    Strings messages;
    Withheld& withheld = outcome.withheld;
    for (const std::string& line : split(outcome.messages, '\n')) {
        if (!line.starts_with(withheld_marker)) {
            messages.push_back(line);
            continue;
        }
        const std::string said = line.substr(withheld_marker.size());
        const std::string kind = said.substr(0, said.find(' '));
        const std::string text = said.substr(std::min(kind.size() + 1, said.size()));
        withheld.anything = withheld.anything || kind != "guarded";
        withheld.query = withheld.query || kind == "query";
        withheld.query_of_hook = withheld.query_of_hook || kind == "hook";
        withheld.shell += kind == "shell" ? text + '\n' : "";
        if (kind == "own" && !is_rc_of_other_module(text, asked, outcome.environment)) {
            withheld.leave_unseen(is_yours(text));
        }
    }
    outcome.messages = join(messages, "\n");
}

// Lmod's and Environment Modules' own programs start their interpreters directly. Anything else is a wrapper,
// which is asked for its version, with no modulefile in sight, to see whether the guard gets through.
bool passes_guard_on(const std::string& command, const Environment& environment, Deadline deadline) {
    const std::string head = read_file(command, 128).value_or("");
    const Strings words = split(head.substr(0, head.find('\n')), ' ');
    const std::string interpreter = words.empty() ? "" : file_name(words.back());
    if (head.starts_with("#!") && (interpreter.starts_with("lua") || interpreter.starts_with("tclsh"))) {
        return true;
    }
    ProcessRequest request{{command, "bash", "--version"}, for_preview(environment, Purpose::looking)};
    for (const char* name : {"MODULEPATH", "LMOD_PACKAGE_PATH", "LMOD_CONFIG_DIR", "LMOD_RC",
                             "MODULES_SITECONFIG", "MODULERCFILE", "BASH_ENV"}) {
        request.environment.unset(name);
    }
    request.environment.set("HOME", hidden);
    const Result<ProcessOutcome> run = run_process(request, deadline);
    // One that does not start, or hangs, is left to say so when it is used.
    return !run || run->timed_out || contains(run->errors, proof_of_guard);
}

ShellOutcome unseen(const Environment& environment, const std::string& why) {
    ShellOutcome outcome{environment, true, why};
    outcome.withheld.leave_unseen(why);
    return outcome;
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

bool can_preview(const std::string& command, const Environment& environment, Deadline deadline,
                 Purpose purpose) {
    if (purpose == Purpose::looking && is_users_own(command)) {
        return false;
    }
    static thread_local std::map<std::string, bool> known;
    if (!known.contains(command)) {
        known[command] = passes_guard_on(command, for_module_system(environment), deadline);
    }
    return known[command];
}

Result<ShellOutcome> preview_module_command(const std::string& command, const Strings& arguments,
                                            const Environment& environment, Deadline deadline,
                                            Purpose purpose) {
    const std::string unguarded = fmt::format(
        "{} drops LUA_INIT or TCL_LIBRARY, so modules cannot be tried without loading them", command);
    if (!can_preview(command, environment, deadline, purpose)) {
        return unseen(environment, is_users_own(command) ? is_yours(command) : unguarded);
    }
    const Result<ProcessOutcome> run = run_process(
        module_request(command, arguments, for_preview(for_module_system(environment), purpose)), deadline);
    if (!run) {
        return failure(run.error());
    }
    ShellOutcome outcome{environment, !run->succeeded(), std::string(trim(run->errors))};
    for (const auto& [name, value] : read_shell_code(run->output, outcome)) {
        outcome.environment.apply({{name, value ? std::optional(with_newlines(*value)) : std::nullopt}});
        // Such a value may have been built from ours.
        outcome.withheld.anything = outcome.withheld.anything || contains(name, "TCL_LIBRARY");
    }
    collect_withheld(outcome, environment, arguments);
    if (run->exit_code < 0) {
        return failure(run->timed_out ? ErrorKind::timeout : ErrorKind::other, "{} {}\n{}", command,
                       run->ending(), outcome.messages);
    }
    if (!outcome.failed && !contains(run->errors, proof_of_guard)) {
        outcome.withheld.leave_unseen(unguarded);
    }
    return outcome;
}

Result<ShellOutcome> preview_script(const std::string& script, const Environment& environment,
                                    Deadline deadline, Purpose purpose) {
    if (purpose == Purpose::looking && is_users_own(script)) {
        return unseen(environment, is_yours(script));
    }
    Environment start = for_preview(environment, purpose);
    start.apply({{"_TORCH_ENV_SOURCED", script},
                 {"_TORCH_ENV_HIDDEN", std::string(hidden)},
                 {"_TORCH_ENV_TOLD", "/dev/fd/18"},
                 {"PYTHONNOUSERSITE", "1"},
                 {"TMPDIR", std::nullopt}});
    Result<ShellOutcome> outcome;
    const std::string runner = shared_file("etc/source-system-file.bash");
    const auto source = [&] { outcome = source_script(runner, start, deadline, Strays::end); };
    // Bash keeps here-documents in /tmp.
    const std::string home = environment.get("HOME");
    if (!run_read_only(is_inside(home, "/tmp") ? Strings{"/dev/null"} : Strings{"/dev/null", "/tmp"},
                       source)) {
        start.set("HOME", fmt::format("{}{}", hidden, home));
        source();
    }
    if (!outcome) {
        return failure(outcome.error().kind, replace_all(outcome.error().message, runner, script));
    }
    const Patch changes = start.changes_to(outcome->environment);
    outcome->environment = environment;
    for (const auto& [name, value] : changes) {
        outcome->environment.apply({{name, value ? std::optional(replace_all(*value, hidden, "")) : value}});
    }
    collect_withheld(*outcome, environment, {});
    // Nothing tells all that it was kept from doing. Where it noticed, it may have gone another way.
    outcome->withheld.anything = true;
    outcome->withheld.query = outcome->withheld.query || contains(outcome->messages, std::strerror(EACCES));
    return outcome;
}

}  // namespace torch_env::profile
