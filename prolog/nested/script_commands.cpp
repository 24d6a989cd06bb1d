#include "nested/script_commands.hpp"

#include "batch/foresight.hpp"
#include "core/files.hpp"
#include "libraries/own_code.hpp"
#include "libraries/own_libraries.hpp"
#include "nested/step_exports.hpp"
#include "nested/work.hpp"
#include "profile/module_tree.hpp"
#include "profile/preview.hpp"
#include "program/activation.hpp"
#include "program/own_run.hpp"
#include "program/requirements.hpp"
#include "program/runner.hpp"
#include "program/shebang.hpp"

namespace torch_env::nested {
namespace {

constexpr std::size_t longest_job_script = std::size_t{4} << 20U;

// For --multi-prog, srun gives a task the name of the file, and then its text.
bool is_list_of_tasks(const Request& request) {
    const Strings& words = request.command;
    return request.starts_task && words.size() > 1 && contains(words[1], " ") &&
           plain_text(join_path(request.directory, words[0]), words[1].size() + 1) == words[1];
}

std::optional<BatchScript> batch_script_of(const Request& request) {
    if (is_list_of_tasks(request)) {
        Strings command = request.command;
        command.erase(command.begin() + 1);
        const std::string file = shell_quote(join_path(request.directory, command.front()));
        return BatchScript{command, fmt::format("#!/bin/sh\nsrun --multi-prog {} \"$@\"\n", file)};
    }
    const bool is_running = request.task.step == slurm::Step::batch && !request.task.job_id.empty();
    if (is_running && !request.command.empty() && program::has_shebang(request.command.front())) {
        return BatchScript{request.command,
                           read_file(request.command.front(), longest_job_script).value_or("")};
    }
    return request.script;
}

Result<batch::Effect> effect_of(const Result<profile::ShellOutcome>& outcome, bool must_succeed) {
    if (!outcome) {
        // Only the first line is our own.
        const Error& error = outcome.error();
        return failure(error.kind, error.message.substr(0, error.message.find('\n')));
    }
    const profile::Withheld& withheld = outcome->withheld;
    return batch::Effect{
        outcome->environment, outcome->functions, withheld.may_change_variables() ? withheld.shell : "",
        withheld.query,       withheld.reason(),  must_succeed && outcome->failed && withheld.unseen.empty()};
}

// The first of those to load that has no file, and that the module system's complaint names.
std::string unknown_to_module_system(const Strings& arguments, const Environment& environment,
                                     const std::string& messages) {
    if (!contains(arguments, "load") && !contains(arguments, "add")) {
        return "";
    }
    const std::vector<profile::Modulefile> all =
        profile::ModuleTree(true).modules(environment.list("MODULEPATH"));
    const auto absent = std::ranges::find_if(arguments, [&](const std::string& name) {
        const auto is_its_file = [&name](const profile::Modulefile& file) {
            return is_inside(file.name, name);
        };
        return (contains(messages, fmt::format("\"{}\"", name)) ||
                contains(messages, fmt::format("'{}'", name))) &&
               std::ranges::none_of(all, is_its_file);
    });
    return absent == arguments.end() ? "" : *absent;
}

// A reading for the verdict stops at what a preview cannot show. One that only looks for the torch of a job
// that is starting goes on, through the user's own modulefiles too.
enum class Aim { verdict, torch };

batch::Tools real_tools(Job& job, Aim aim) {
    const Deadline deadline = job.request.deadline.share(0.5);
    const auto for_aim = [aim](batch::Effect effect) {
        effect.is_unknown = effect.is_unknown && aim == Aim::verdict;
        return effect;
    };
    const auto module = [=, &job](const Strings& arguments, const Environment& environment) {
        const profile::Purpose purpose =
            aim == Aim::torch ? profile::Purpose::job : profile::Purpose::looking;
        const auto outcome = job.chooser().system().command.and_then([&](const std::string& command) {
            return profile::preview_module_command(command, arguments, environment, deadline, purpose);
        });
        auto effect = effect_of(outcome, true).map(for_aim);
        if (effect && effect->fails) {
            effect->absent = unknown_to_module_system(arguments, environment, outcome->messages);
        }
        job.module_line_failed = job.module_line_failed || !effect || effect->fails;
        return effect;
    };
    const auto source = [=](const std::string& path, const Environment& environment) {
        return effect_of(profile::preview_script(path, environment, deadline), false).map(for_aim);
    };
    const auto is_up_to_date = [=](const program::Runner& runner, const Environment& environment) {
        return program::why_environment_may_change(runner, environment, deadline.share(0.5)).empty();
    };
    return {module, source, is_up_to_date, std::bind_front(program::are_satisfied, deadline.share(0.5)),
            exports_hidden_by_us};
}

bool may_install(const Job& command) {
    if (const auto& runner = command.program.runner;
        runner && !runner->manifest.empty() &&
        !program::why_environment_may_change(*runner, command.environment,
                                             command.request.deadline.share(0.25))
             .empty()) {
        return true;
    }
    return command.interpreter && command.interpreter->script.manages_packages &&
           command.program.target.type != program::Target::Type::nothing && !describes_environment(command);
}

// The name of an earlier line that may install or write what it imports; else empty.
std::string writer_of_imports(const Job& command, const Job& script) {
    const auto installs_first = [&command](const Job& other) {
        return &other != &command && other.line.index < command.line.follows && may_install(other);
    };
    if (const auto other = std::ranges::find_if(script.commands, installs_first);
        other != script.commands.end()) {
        return batch::name_of_line(other->line.place, command.line.place);
    }
    const program::Interpreter* const python = command.own_interpreter();
    if (python == nullptr) {
        return "";
    }
    Strings folders = python->path;
    std::ranges::copy(command.line.environment.list("PYTHONPATH"), std::back_inserter(folders));
    const auto path = changed_import(command.line, command.program, *python, folders);
    return path ? command.line.changes.writer_of(*path, command.line.place) : "";
}

// Under srun the plugin prepares the command anew, as `torch-env run` does. Any other gets the script's
// environment as it stands.
Job job_of_line(const Job& script, batch::Command line, Prepare load) {
    Request request = script.request;
    if (const auto profile = line.environment.find(program::profile_of_line)) {
        request.profile = profile;
        request.named_environment.clear();
        line.through_srun = true;
    }
    request.command = line.words;
    request.script.reset();
    request.environment = line.environment;
    request.directory = line.directory;
    request.bind = request.distributed = request.runs = false;
    request.task.asked_for_zero = request.task.asked_for_zero || line.without_devices;
    if (!line.through_srun) {
        request.profile.reset();
        libraries::freeze_module_folders(request.environment);
    }
    Job job = load(*script.session, *script.machine, std::move(request));
    job.line = line;
    job.withheld.query = job.withheld.query || script.withheld.may_change_variables();
    if (!script.withheld.unseen.empty()) {
        job.withheld.leave_unseen(script.withheld.unseen);
    }
    if (!line.through_srun) {
        job.profile = script.profile;
        job.has_toolkit = script.has_toolkit;
        job.platform = script.request.is_auto() ? job.own_platform() : script.platform;
    }
    return job;
}

void read(Job& job, Aim aim, Prepare load) {
    const Request& request = job.request;
    const std::optional<BatchScript> script = batch_script_of(request);
    batch::Start start{script ? script->command : request.command,
                       script ? std::optional(script->text) : std::nullopt, job.environment,
                       request.directory, !request.task.job_id.empty()};
    // srun, unlike a shell, finds a script in the working folder.
    if (!script && !start.command.empty() && job.program.name == start.command[0] &&
        !find_program(job.program.name, job.environment, request.directory) && !job.program.path.empty()) {
        start.command[0].insert(0, "./");
    }
    start.foreseen = batch::foresee_job(request.task.asked, job.environment);
    start.foreseen.merge(batch::differing_among(request.task));
    start.left_unset = start.on_node ? Strings{} : batch::left_unset(request.task.asked, job.environment);
    start.array_ids = start.on_node ? Strings{} : batch::array_ids(request.task.asked);
    for (const char* option : {"output", "error"}) {
        start.logs.push_back(
            program::tidy_path(request.directory, slurm::option_of(request.task.asked, option)));
    }
    // The name of Slurm's copy would mean nothing to the user.
    const auto unnamed = [&](program::Place place) {
        place.file = script && place.file == start.command.front() ? "" : place.file;
        return place;
    };
    batch::Reading& reading = job.reading.emplace(batch::follow(start, real_tools(job, aim)));
    for (batch::Unjudged& line : reading.unjudged) {
        line.place = unnamed(line.place);
        line.cause = unnamed(line.cause);
    }
    for (batch::Mistake& mistake : reading.mistakes) {
        mistake.place = unnamed(mistake.place);
    }
    const auto leave = [&reading](const batch::Command& line, batch::Unjudged::Reason reason,
                                  const std::string& why) {
        reading.unjudged.push_back({reason, line.place, line.place, why, true});
    };
    for (batch::Command& line : reading.commands) {
        line.place = unnamed(line.place);
        line.through_srun = line.through_srun && !is_list_of_tasks(request);  // that srun is this step's own
        if (request.deadline.passed()) {
            leave(line, batch::Unjudged::Reason::limit, "the time for checking ran out");
        } else {
            job.commands.push_back(job_of_line(job, line, load));
        }
    }
    std::vector<Job> kept;
    for (const Job& command : job.commands) {
        if (const std::string writer = writer_of_imports(command, job); !writer.empty()) {
            leave(command.line, batch::Unjudged::Reason::changed_files,
                  writer + " may install or write what Python imports");
        } else {
            kept.push_back(command);
        }
    }
    job.commands = std::move(kept);
}

// A command that is not judged, for a line before it that changes files, still shows which torch it meets.
std::vector<Job> torches_of_reading(const Job& job, Prepare load) {
    std::vector<Job> found;
    for (const batch::Command& line : job.reading->commands) {
        const auto judged = std::ranges::find(job.commands, line.index,
                                              [](const Job& command) { return command.line.index; });
        if (!line.through_srun && (judged != job.commands.end() || !job.request.deadline.passed())) {
            found.push_back(judged != job.commands.end() ? *judged : job_of_line(job, line, load));
        }
    }
    const Environment& at_stop = job.reading->environment_at_stop;
    if (!job.reading->is_complete() && at_stop.has("PATH") &&
        at_stop.get("PATH") != job.environment.get("PATH")) {
        found.push_back(job_of_line(job, {{"python", "--version"}, at_stop, job.request.directory}, load));
    }
    std::erase_if(found,
                  [](const Job& command) { return command.line.through_srun || !command.own_platform(); });
    const auto imports_none = [](const Job& command) {
        return command.interpreter->script.manages_packages || libraries::leaves_torch_alone(command);
    };
    if (found.size() > 1 && !std::ranges::all_of(found, imports_none)) {
        std::erase_if(found, imports_none);
    }
    return found;
}

}  // namespace

std::optional<std::string> changed_import(const batch::Command& line, const program::Program& program,
                                          const program::Interpreter& python, const Strings& folders) {
    const batch::Changes& changes = line.changes;
    if (changes.may_remove_files &&
        std::ranges::count(python.script.problems, program::Problem::Type::shadowed_module,
                           &program::Problem::type) > 0) {
        return "";
    }
    if (changes.is_empty()) {
        return std::nullopt;
    }
    Strings names{"torch", "sitecustomize", program.python_code().text};
    std::ranges::transform(python.script.imports, std::back_inserter(names), &program::Import::name);
    std::ranges::transform(python.script.problems, std::back_inserter(names), &program::Problem::subject);
    std::erase_if(names, [](const std::string& name) { return name.empty() || contains(name, "/"); });
    Strings paths;
    for (const std::string& entry : folders) {
        const std::string folder = join_path(program.directory, entry);
        if (contains(folder, "-packages")) {
            paths.push_back(folder);
            continue;
        }
        for (const std::string& name : names) {
            const std::string path = join_path(folder, program::top_module(name));
            paths.insert(paths.end(), {path, path + ".py"});
        }
    }
    for (const std::string& file : python.script.files) {
        paths.push_back(join_path(program.directory, file));
    }
    if (python.kind != program::EnvironmentKind::venv && python.kind != program::EnvironmentKind::uv) {
        paths.push_back(join_path(line.environment.get("HOME"), ".local/lib"));
    }
    const auto changed = std::ranges::find_if(
        paths, [&changes](const std::string& path) { return changes.touches_inside(path); });
    return changed == paths.end() ? std::nullopt : std::optional(*changed);
}

bool is_shell_script(const Job& job) {
    if (!job.usable || job.program.kind != program::Kind::unknown || job.program.interactive) {
        return false;
    }
    const std::optional<BatchScript> script = batch_script_of(job.request);
    return script ? batch::may_lead_to_python(script->text)
                  : job.program.name.ends_with("sh") || program::has_shebang(job.program.path);
}

void read_commands(Job& job, Prepare load) {
    read(job, Aim::verdict, load);
}

std::vector<Job> pythons_with_torch(const Job& job, Prepare load) {
    if (!job.request.profile || !job.reading) {
        return {};
    }
    const bool may_go_further = job.request.runs && job.reading->stopped_at_preview;
    std::vector<Job> found = may_go_further ? std::vector<Job>{} : torches_of_reading(job, load);
    // Where the rank picks the environment, this task's own is better than none.
    const bool may_need_rank = found.empty() && job.request.task.tasks > 1 && !job.reading->is_complete();
    if (!may_go_further && !may_need_rank) {
        return found;
    }
    Job further = job;
    further.commands.clear();
    further.request.task.tasks = 1;
    read(further, Aim::torch, load);
    return torches_of_reading(further, load);
}

}  // namespace torch_env::nested
