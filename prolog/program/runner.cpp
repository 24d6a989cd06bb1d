// The runners. How their command lines differ is in this table.
#include "program/runner.hpp"

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "core/ownership.hpp"
#include "program/activation.hpp"
#include "program/python_line.hpp"
#include "program/runner_tools.hpp"
#include "program/scratch.hpp"

namespace torch_env::program {
namespace {

// Options are written "--long", or "-s/--long". One that is not listed is taken for a switch, and leaves a
// doubt.
struct RunnerKind {
    std::string_view tools;
    std::string_view verb = "run";
    std::string_view switches;
    std::string_view valued;
    std::string_view unfollowed;                   // these take a value, and leave a doubt
    Result<void> (*enter)(RunnerCall&) = nullptr;  // null: its environment is not looked for
    Result<void> (*confirm)(const Runner&, ProcessRequest, Deadline) = nullptr;
};

std::string conda_root(const RunnerCall& call) {
    const std::string tool = file_name(call.runner.path);
    const std::string named = tool == "conda" ? "" : call.value("--root-prefix", "MAMBA_ROOT_PREFIX");
    if (!named.empty() || tool != "micromamba") {
        return named.empty() ? installation_of_conda(call.runner.path) : tidy_path(call.directory, named);
    }
    const std::string older = expand_path("~/micromamba", call.environment);
    return exists(older) ? older : expand_path("~/.local/share/mamba", call.environment);
}

Result<void> enter_conda_run(RunnerCall& call) {
    const std::string root = conda_root(call);
    const std::string name = call.value("--name");
    Strings found{root};
    if (call.has("--prefix")) {
        found = {tidy_path(call.directory, expand_path(call.value("--prefix"), call.environment))};
    } else if (name.empty() && !call.environment.get("CONDA_PREFIX").empty()) {
        found = {call.environment.get("CONDA_PREFIX")};
    } else if (!name.empty() && name != "base") {
        found = conda_environments_named(name, {root}, call.environment);
    }
    if (found.size() > 1) {
        return failure(ErrorKind::other, "several conda environments have that name");
    }
    if (found.empty() || !is_conda_prefix(found.front())) {
        return failure(ErrorKind::missing, "its environment is not found");
    }
    call.activate_conda(found.front(), name.empty() ? found.front() : name);
    call.directory = tidy_path(call.directory, call.value("--cwd"));
    return {};
}

constexpr std::array runners{
    RunnerKind{
        .tools = "uv",
        .switches =
            "-m/--module -s/--script -q/--quiet -v/--verbose -n/--no-cache --active --all-extras "
            "--all-groups "
            "--all-packages --compile-bytecode --dev --exact --frozen --isolated --locked --native-tls "
            "--no-config --no-default-groups --no-dev --no-editable --no-env-file --no-progress --no-project "
            "--no-python-downloads --no-sources --no-sync --offline --only-dev --system-certs",
        .valued = "-p/--python --cache-dir --color --directory --extra --group --link-mode --no-extra "
                  "--no-group --only-group --package --project",
        .unfollowed = "-w/--with -i/--index-url -f/--find-links -P/--upgrade-package -C/--config-setting "
                      "--config-file --default-index --env-file --exclude-newer --extra-index-url --index "
                      "--index-strategy --no-build-isolation-package --prerelease --refresh-package "
                      "--reinstall-package --resolution --with-editable --with-requirements",
        .enter = enter_uv,
        .confirm = confirm_uv},
    RunnerKind{.tools = "pixi",
               .switches =
                   "-x/--executable -q/--quiet -v/--verbose --as-is --frozen --locked --no-completions "
                   "--no-install --no-progress --skip-deps",
               .valued = "-e/--environment -m/--manifest-path -w/--workspace --auth-file --color "
                         "--concurrent-downloads --concurrent-solves",
               .enter = enter_pixi,
               .confirm = confirm_pixi},
    RunnerKind{.tools = "conda mamba micromamba",
               .switches = "-s/--no-capture-output -v/--verbose --live-stream",
               .valued = "-n/--name -p/--prefix -r/--root-prefix -a/--attach --cwd --label",
               .unfollowed = "-e/--env",
               .enter = enter_conda_run},
    RunnerKind{
        .tools = "poetry",
        .switches = "-n/--no-interaction -q/--quiet -v/--verbose --ansi --no-ansi --no-cache --no-plugins",
        .valued = "-C/--directory -P/--project",
        .enter = enter_poetry},
    RunnerKind{.tools = "pdm hatch pipenv pipx rye"},
    RunnerKind{.tools = "uvx", .verb = ""},
};

// Empty if the list lacks it.
std::string long_name(std::string_view option, std::string_view list) {
    for (const std::string& entry : split(list, ' ')) {
        if (const Strings names = split(entry, '/'); contains(names, option)) {
            return names.back();
        }
    }
    return "";
}

// Returns the first word that is not an option.
Word read_runner_options(Word word, Word end, const RunnerKind& kind, RunnerCall& call) {
    while (word != end && word->starts_with('-') && *word != "-") {
        const std::string& text = *word++;
        if (text == "--") {
            break;
        }
        const std::string option = text.substr(0, text.starts_with("--") ? text.find('=') : 2);
        const std::string rest = text.substr(option.size());
        const std::string valued = long_name(option, fmt::format("{} {}", kind.valued, kind.unfollowed));
        const std::string name = valued.empty() ? long_name(option, kind.switches) : valued;
        const bool is_cluster = valued.empty() && rest.find_first_not_of(option.back()) != std::string::npos;
        if (name.empty() || is_cluster || !long_name(option, kind.unfollowed).empty()) {
            call.doubt(fmt::format("the option {} of `{}` is not followed", option, call.runner.name));
        }
        const bool takes_next = !valued.empty() && rest.empty() && word != end;
        call.options.emplace_back(name, takes_next       ? *word++
                                        : valued.empty() ? ""
                                                         : rest.substr(rest.starts_with('=') ? 1 : 0));
    }
    return word;
}

const RunnerKind* kind_of_tool(const std::string& path) {
    const std::string tool = file_name(path);
    const auto* kind =
        std::ranges::find_if(runners, [&tool](const RunnerKind& row) { return is_one_of(tool, row.tools); });
    return kind == runners.end() ? nullptr : kind;
}

// Nothing unless the words are a runner's, with its verb.
std::optional<RunnerCall> read_call(const Strings& words) {
    const RunnerKind* const kind = kind_of_tool(words.front());
    if (kind == nullptr) {
        return std::nullopt;
    }
    RunnerCall call{{.name = std::string(trim(fmt::format("{} {}", file_name(words.front()), kind->verb)))}};
    auto word = read_runner_options(words.begin() + 1, words.end(), *kind, call);
    if (!kind->verb.empty()) {
        // After an option that is new to us, its value may come first.
        word = call.runner.doubt.empty() ? word : std::find(word, words.end(), kind->verb);
        if (word == words.end() || *word != kind->verb) {
            return std::nullopt;
        }
        word = read_runner_options(word + 1, words.end(), *kind, call);
    }
    call.command.assign(word, words.end());
    return call;
}

Result<void> enter_environment(RunnerCall& call, const RunnerKind& kind) {
    if (call.runner.path.empty()) {
        return failure(ErrorKind::missing, "the tool is not found");
    }
    if (kind.enter == nullptr || call.command.empty()) {
        return failure(ErrorKind::other, "it chooses its environment as it starts");
    }
    // The word may be that option's value, and a secret.
    if (const std::string& first = call.command.front();
        !call.options.empty() && call.options.back().first.empty() && !is_python_command(first) &&
        !first.ends_with(".py")) {
        return failure(ErrorKind::other, "it has an option that is not known");
    }
    return kind.enter(call);
}

Result<void> ask_tool(const Runner& runner, Environment environment, Deadline deadline) {
    if (is_users_script(runner.path)) {
        return failure(ErrorKind::denied, "{} is a script of your own, which is never run", runner.path);
    }
    const Scratch scratch(environment);
    if (scratch.path().empty()) {
        return system_failure("a temporary folder", errno);
    }
    for (const char* name : {"PATH", "TMPDIR", "UV_CACHE_DIR", "UV_PYTHON_INSTALL_DIR", "PIXI_CACHE_DIR"}) {
        environment.set(name, join_path(scratch.path(), name == std::string_view("TMPDIR") ? "" : name));
    }
    // Despite --no-build, an editable project's backend is run for its metadata. This value keeps any Python
    // from starting, but the isolated one (-I) that the tools ask about itself.
    environment.set("PYTHONHASHSEED", "none");
    return kind_of_tool(runner.path)->confirm(runner, {{runner.path}, environment, scratch.path()}, deadline);
}

}  // namespace

std::string RunnerCall::value(std::string_view option, std::string_view variable) const {
    const auto last = std::find_if(options.rbegin(), options.rend(),
                                   [option](const auto& given) { return given.first == option; });
    return last == options.rend() ? environment.get(variable) : last->second;
}

bool RunnerCall::has(std::string_view option, std::string_view variable) const {
    return std::ranges::any_of(options, [option](const auto& given) { return given.first == option; }) ||
           is_one_of(to_lower(environment.find(variable).value_or("0")), "1 true yes on");
}

void RunnerCall::activate_conda(const std::string& prefix, const std::string& name) {
    if (const Strings scripts = steering(conda_scripts(prefix, environment)); !scripts.empty()) {
        doubt(scripts.front() + " may change what Python loads, and runs only in the job");
    }
    runner.prefix = prefix;
    enter_conda(prefix, name, environment);
}

std::string runner_name(const Strings& words) {
    const auto call = read_call(words);
    return call ? call->runner.name : "";
}

std::optional<Strings> through_runner(const Strings& words, const std::string& path,
                                      const Environment& environment, Program& program) {
    RunnerCall call = read_call(words).value_or(RunnerCall{});
    call.runner.path = path;
    call.environment = environment;
    call.directory = program.directory;
    const Result<void> entered = enter_environment(call, *kind_of_tool(words.front()));
    if (program.runner && !(program.runner->doubt.empty() && program.runner->manifest.empty())) {
        call.doubt(fmt::format("`{}` runs inside `{}`", call.runner.name, program.runner->name));
    }
    if (!entered) {
        program.reason = fmt::format("`{}` is not followed: {}", call.runner.name, entered.error().message);
        program.runner = Runner{.name = call.runner.name, .path = path, .doubt = program.reason};
        return std::nullopt;
    }
    for (auto& [name, value] : environment.changes_to(call.environment)) {
        program.environment_changes[name] = value;
    }
    program.directory = call.directory;
    program.runner = call.runner;
    return call.command;
}

std::string why_environment_may_change(const Runner& runner, const Environment& environment,
                                       Deadline deadline) {
    if (!runner.doubt.empty() || runner.manifest.empty()) {
        return runner.doubt;
    }
    static std::map<Strings, Result<void>> answers;
    Strings question = runner.options;
    question.insert(question.end(), {runner.path, runner.manifest, runner.prefix});
    const auto [answer, is_new] = answers.try_emplace(question);
    if (is_new) {
        answer->second = ask_tool(runner, environment, deadline);
    }
    return answer->second ? ""
                          : fmt::format("`{}` may first change {}: {}", runner.name, runner.prefix,
                                        answer->second.error().message);
}

}  // namespace torch_env::program
