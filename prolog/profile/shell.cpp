#include "profile/shell.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/process.hpp"

namespace torch_env::profile {
namespace {

// Prints the environment, an empty record, the environment afterwards, another, the status and the functions.
// Builtins only: no program need start under the new library path. Every word of the caller's is an argument.
constexpr std::string_view bash_program = R"bash(
exec 9>&1 1>&2
__dump() { local IFS=$'\n' __name; for __name in $(compgen -e); do printf '%s=%s\0' "$__name" "${!__name}"; done; printf '\0'; }
__command=$1 __script=$2
shift 2
module() { local __code __status; __code=$("$__command" bash "$@"); __status=$?; eval "$__code" && return $__status; }
__dump >&9
if [ -n "$__script" ]; then . "$__script" 9>&-; else module "$@" 9>&-; fi
__status=$?
set +eu
# Slurm carries only variables, so a module's shell functions travel as exported ones do.
shopt -u extglob
[ -n "$__script" ] || for __name in $(compgen -A function); do
    __body=$(declare -f "$__name")
    [[ $__name != __dump && $__name != module ]] && (eval "$__body") 2>/dev/null &&  # a new bash must parse it
        printf 'BASH_FUNC_%s%%%%=() %s\0' "$__name" "${__body#*$'\n'}"
done >&9
{ __dump; echo "$__status"; unset -f __dump module; compgen -A function; } >&9
)bash";

constexpr std::string_view newline_stand_in = "@torch-env-newline@";

Result<ShellOutcome> run_bash(const std::string& command, const std::string& script, const Strings& arguments,
                              const Environment& environment, Deadline deadline, Strays strays) {
    const std::string bash = find_program("bash", Environment(), "/").value_or("/bin/bash");
    ProcessRequest request{
        {bash, "--noprofile", "--norc", "-c", std::string(bash_program), "bash", command, script},
        for_module_system(environment)};
    request.arguments.insert(request.arguments.end(), arguments.begin(), arguments.end());
    request.strays = strays;
    const Result<ProcessOutcome> run = run_process(request, deadline);
    if (!run) {
        return failure(run.error());
    }
    std::vector<Strings> parts(1);
    for (std::string& record : split(run->output, '\0', Empty::keep)) {
        if (record.empty()) {
            parts.emplace_back();
        } else {
            parts.back().push_back(with_newlines(record));
        }
    }
    if (parts.size() != 3 || parts[2].empty()) {
        return failure(run->timed_out ? ErrorKind::timeout : ErrorKind::other, "{} {}\n{}",
                       script.empty() ? command : script, run->ending(), run->errors);
    }
    Patch changes = Environment::from_entries(parts[0]).changes_to(Environment::from_entries(parts[1]));
    for (const char* of_the_shell : {"_", "PWD", "OLDPWD", "SHLVL"}) {
        changes.erase(of_the_shell);
    }
    const Strings last = split(parts[2][0], '\n');
    ShellOutcome outcome{
        environment, last.at(0) != "0", std::string(trim(run->errors)), {last.begin() + 1, last.end()}};
    outcome.environment.apply(changes);
    return outcome;
}

}  // namespace

bool Withheld::may_change_variables() const {
    return query || std::ranges::any_of(split(shell, '\n'), [](const std::string& line) {
               const std::string_view text = trim(line);
               return text.find_first_of(";&|") < text.size() - 1 ||
                      !is_one_of(text.substr(0, text.find(' ')),
                                 "echo printf logger mkdir touch rm ulimit umask");
           });
}

std::string Withheld::reason() const {
    return unseen.empty() ? "a modulefile has commands, which run only in the job" : unseen;
}

void Withheld::leave_unseen(const std::string& why) {
    anything = query = true;
    unseen = unseen.empty() ? why : unseen;
}

Environment for_module_system(const Environment& environment) {
    Environment prepared;
    for (const auto& [name, value] : environment.variables()) {
        const bool steers_bash = name.starts_with("BASH_FUNC_") || name == "BASH_ENV" || name == "ENV" ||
                                 name == "SHELLOPTS" || name == "BASHOPTS" || name == "POSIXLY_CORRECT";
        if (!steers_bash) {
            prepared.set(name, replace_all(value, "\n", newline_stand_in));
        }
    }
    return prepared;
}

std::string with_newlines(std::string_view value) {
    return replace_all(value, newline_stand_in, "\n");
}

ProcessRequest module_request(const std::string& command, const Strings& arguments, Environment environment) {
    constexpr const char* option = "--protected_vars";
    ProcessRequest request{{command, "bash"}};
    const std::string init = read_file(parent_path(parent_path(command)) + "/init/bash").value_or("");
    if (contains(init, option)) {
        request.arguments.emplace_back(option);
        for (const std::string name : {"LD_LIBRARY_PATH", "LD_PRELOAD"}) {
            // The value that Lmod was installed under.
            const std::size_t line = init.find(fmt::format(" {}=", name));
            const std::size_t start = line == std::string::npos ? init.size() : line + name.size() + 2;
            environment.set("__LMOD_PROTECTED_" + name, environment.get(name));
            environment.set(name, init.substr(start, init.find_first_of(" \n", start) - start));
        }
    }
    request.arguments.insert(request.arguments.end(), arguments.begin(), arguments.end());
    request.environment = std::move(environment);
    return request;
}

Result<ShellOutcome> run_module_command(const std::string& command, const Strings& arguments,
                                        const Environment& environment, Deadline deadline) {
    const ProcessRequest request = module_request(command, arguments, environment);
    auto outcome = run_bash(command, "", {request.arguments.begin() + 2, request.arguments.end()},
                            request.environment, deadline, Strays::stay);
    if (outcome) {
        const Patch changes = request.environment.changes_to(outcome->environment);
        outcome->environment = environment;
        outcome->environment.apply(changes);
    }
    return outcome;
}

Result<ShellOutcome> source_script(const std::string& script, const Environment& environment,
                                   Deadline deadline, Strays strays) {
    return run_bash("", script, {}, environment, deadline, strays);
}

}  // namespace torch_env::profile
