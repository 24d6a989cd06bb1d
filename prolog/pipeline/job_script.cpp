#include "pipeline/job_script.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "libraries/own_libraries.hpp"
#include "profile/preview.hpp"
#include "program/shebang.hpp"

namespace torch_env::pipeline {
namespace {

constexpr std::size_t most_commands = 8;

Result<batch::Effect> effect_of(const Result<profile::ShellOutcome>& outcome, bool must_succeed) {
    if (!outcome || (must_succeed && outcome->failed)) {
        return failure(Error{});
    }
    const profile::Withheld& withheld = outcome->withheld;
    return batch::Effect{outcome->environment, outcome->functions,
                         withheld.may_change_variables() ? withheld.shell : "", withheld.query};
}

batch::Tools real_tools(Context& context) {
    const Deadline deadline = context.request.deadline.capped(context.request.deadline.left() / 2);
    const auto module = [&context, deadline](const Strings& arguments, const Environment& environment) {
        return context.chooser().system().command.and_then([&](const std::string& command) {
            return effect_of(profile::preview_module_command(command, arguments, environment, deadline),
                             true);
        });
    };
    const auto source = [deadline](const std::string& path, const Environment& environment) {
        return effect_of(profile::preview_script(path, environment, deadline), false);
    };
    return {module, source};
}

// A sweep runs one program with many arguments.
bool is_same_command(const Examined& earlier, const batch::Command& command) {
    program::Program one = program::identify(earlier.command.words, command.environment, command.directory);
    program::Program other = program::identify(command.words, command.environment, command.directory);
    if (!one.launcher) {
        one.target.arguments = other.target.arguments;
    }
    return one == other && earlier.command.environment == command.environment &&
           earlier.command.directory == command.directory &&
           earlier.command.through_srun == command.through_srun &&
           earlier.command.without_devices == command.without_devices;
}

// Under srun the plugin prepares the command anew. Without, it gets the script's environment as it stands.
Examined examine_command(const Context& outer, const Prepared& of_job, const batch::Command& command,
                         const Adapt& adapt) {
    Request request = outer.request;
    request.command = command.words;
    request.environment = command.environment;
    request.directory = command.directory;
    request.bind = request.distributed = request.runs = false;
    request.task.asked_for_zero = request.task.asked_for_zero || command.without_devices;
    if (!command.through_srun) {
        request.profile.reset();
        libraries::forget_module_folders(request.environment);
    }
    Context context(request);
    if (adapt) {
        adapt(context);
    }
    Prepared prepared = load_modules(context);
    prepared.withheld.query = prepared.withheld.query || of_job.withheld.may_change_variables();
    if (!command.through_srun) {
        prepared.profile = of_job.profile;
        prepared.has_toolkit = of_job.has_toolkit;

        prepared.platform = outer.request.is_auto() ? platform_of_torch(prepared) : of_job.platform;
    }
    return {command, std::move(request), std::move(prepared)};
}

JobCommands read_commands(Context& context, const Prepared& prepared,
                          const std::optional<BatchScript>& script, const Adapt& adapt) {
    const Request& request = context.request;
    const batch::Start start{script ? script->command : request.command,
                             script ? std::optional(script->text) : std::nullopt, prepared.environment,
                             request.directory, !request.task.job_id.empty()};
    JobCommands job{batch::follow(start, real_tools(context)), {}, true};
    for (batch::Command command : job.reading.commands) {
        command.place.file = script && command.place.file == start.command.front() ? "" : command.place.file;
        const auto same = std::ranges::find_if(
            job.commands, [&](const Examined& earlier) { return is_same_command(earlier, command); });
        if (same != job.commands.end()) {
            same->command.ends_job = same->command.ends_job || command.ends_job;
            continue;
        }
        const bool may_have_installed =
            !job.commands.empty() && job.commands.back().prepared.interpreter &&
            job.commands.back().prepared.interpreter->script.manages_packages &&
            job.commands.back().prepared.program.target.type != program::Target::Type::nothing;
        if (may_have_installed || job.commands.size() == most_commands || request.deadline.passed()) {
            job.reading.stop = may_have_installed ? "an earlier command may install packages"
                                                  : "the script has too many Python commands";
            job.reading.stopped_at = command.place;
            job.reading.more_work = true;
            break;
        }
        job.commands.push_back(examine_command(context, prepared, command, adapt));
    }
    if (program::Place& place = job.reading.stopped_at; script && place.file == start.command.front()) {
        place.file.clear();
    }
    return job;
}

// The first that the script runs itself and that has a torch, or else the one on PATH where the reading
// stops.
std::optional<Prepared> likeliest_python(const Context& context, const Prepared& prepared,
                                         const JobCommands& job, const Adapt& adapt) {
    for (const Examined& examined : job.commands) {
        if (!examined.command.through_srun && platform_of_torch(examined.prepared)) {
            return examined.prepared;
        }
    }
    const Environment& at_stop = job.reading.environment_at_stop;
    if (job.reading.is_complete() || !at_stop.has("PATH") ||
        at_stop.get("PATH") == prepared.environment.get("PATH")) {
        return std::nullopt;
    }
    const batch::Command version{{"python", "--version"}, at_stop, context.request.directory};
    Prepared active = examine_command(context, prepared, version, adapt).prepared;
    return platform_of_torch(active) ? std::optional(std::move(active)) : std::nullopt;
}

}  // namespace

std::optional<Platform> platform_of_torch(const Prepared& prepared) {
    const program::Interpreter* const python = prepared.own_interpreter();
    const auto build =
        python != nullptr && python->torch ? torch::read_build(python->torch->folder) : failure(Error{});
    if (!build) {
        return std::nullopt;
    }
    const bool has_npu = build->platform.stack == Stack::cpu && python->distribution("torch-npu") != nullptr;
    return has_npu ? Platform{Stack::cann, ""} : build->platform;
}

Strings script_command(const BatchScript& script) {
    Strings command = program::shebang_words(script.text, script.command.front());
    command.insert(command.end(), script.command.begin(), script.command.end());
    return command;
}

JobCommands examine_script(Context& context, Prepared& prepared, const std::optional<BatchScript>& script,
                           const Adapt& adapt) {
    const Request& request = context.request;
    const bool is_shell = prepared.program.name.ends_with("sh");
    if (!prepared.usable || prepared.program.kind != program::Kind::unknown || prepared.program.interactive ||
        (script ? !batch::may_lead_to_python(script->text)
                : !is_shell && !program::has_shebang(prepared.program.path))) {
        return {};
    }
    Prepared again = prepared;
    judge_program(context, prepared);
    JobCommands job = read_commands(context, prepared, script, adapt);
    const auto torch_folder = [](const Prepared& of) {
        return of.interpreter && of.interpreter->torch ? of.interpreter->torch->folder : "";
    };
    const std::optional<Prepared> hint =
        request.profile ? likeliest_python(context, prepared, job, adapt) : std::nullopt;
    if (!hint || torch_folder(*hint) == torch_folder(prepared)) {
        return job;
    }
    // A better hint than the first PATH gave: it is this torch whose libraries our modules must not displace.
    suit_command(context, again, *hint);
    judge_program(context, again);
    const bool is_unchanged = again.environment == prepared.environment;
    prepared = std::move(again);
    return is_unchanged ? job : read_commands(context, prepared, script, adapt);
}

}  // namespace torch_env::pipeline
