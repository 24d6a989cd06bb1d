// srun and mpirun, which start a command many times.
#include <algorithm>

#include "batch/foresight.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "slurm/client_line.hpp"

namespace torch_env::batch {
namespace {

// Each line of the file is a range of tasks and their command. srun's status is the worst of theirs.
Shells run_tasks(Shell shell, const Values& words) {
    const Value path = path_of(shell, words[0]);
    const Result<Value> text =
        path.is_known() ? text_of_script(shell, path.raw(), longest_script) : failure(Error{});
    if (!text || text->hides_syntax || text->raw().find_first_of("\\\"\r") != std::string::npos) {
        return cannot_follow(shell, Reason::unread_lines, "the file of `--multi-prog` cannot be followed");
    }
    const Scope scope(*shell.progress);
    scope.at.starts_step = false;
    scope.at.place = {words[0].raw(), 0};
    Shells shells = with_status(std::move(shell), "0");
    for (const std::string& line : split_lines(text->raw())) {
        ++scope.at.place.line;
        Values command;
        const Strings pieces = split(replace_all(line, "\t", " "), '\'', Empty::keep);
        bool is_open = false;
        for (std::size_t index = 0; index < pieces.size(); ++index) {
            const std::string gap(1, Value::gap);
            const Strings parts =
                index % 2 == 1
                    ? Strings{pieces[index]}
                    : split(replace_all(replace_all(pieces[index], "%t", gap), "%o", gap), ' ', Empty::keep);
            for (const std::string& part : parts) {
                is_open = is_open && &part == parts.data();
                if (!part.empty() || index % 2 == 1) {
                    Value& word = is_open ? command.back() : command.emplace_back();
                    word += part;
                    is_open = true;
                }
            }
        }
        if (command.size() < 2 || command[0].raw().starts_with('#')) {
            continue;
        }
        std::ranges::copy(from(words, 1), std::back_inserter(command));
        // No task may be left for a last `*`.
        Shells next = command[0].raw() == "*" && scope.at.place.line > 1 ? shells : Shells{};
        for (const Shell& way : shells) {
            for (Shell& after : after_child(way, run_program(way, from(command, 1)))) {
                const bool has_failed = way.succeeded() == false || after.succeeded() == false;
                after.status = has_failed ? some_failure() : way.succeeded() ? after.status : way.status;
                next.push_back(std::move(after));
            }
        }
        shells = settle(std::move(next));
    }
    return shells;
}

// How many values an option of Open MPI's or MPICH's takes. Nothing for one that could change what is run.
std::optional<std::size_t> values_of_mpi_option(const Values& words, std::size_t at) {
    const std::string& word = words[at].raw();
    const std::string name = word.substr(std::min(word.find_first_not_of('-'), word.size()));
    const std::string value = at + 1 < words.size() ? words[at + 1].raw() : "";
    if (is_one_of(name, "allow-run-as-root oversubscribe report-bindings tag-output display-map l")) {
        return 0;
    }
    if (is_one_of(name, "n np N npernode ppn bind-to map-by rank-by") || (name == "x" && is_name(value))) {
        return 1;
    }
    const bool is_of_network = is_one_of(value.substr(0, value.find('_')), "btl pml mtl coll osc oob");
    return name == "mca" && is_of_network ? std::optional<std::size_t>(2) : std::nullopt;
}

// As when the `\` after its options is missing.
bool lacks_command(const Values& words) {
    Strings line = shown(words);
    line.emplace_back("true");
    const Result<slurm::StepLine> step = slurm::read_step(line);
    return are_known(words) && step && step->command.size() == 1;
}

// sbatch leaves its own --export in a variable, for each srun.
Value exports_of(const Shell& shell, const slurm::Options& options) {
    const Variables& variables = shell.variables;
    return options.contains("export")
               ? Value(options.at("export"))
               : variables.passed_on("SRUN_EXPORT_ENV")
                     .value_or(variables.passed_on("SLURM_EXPORT_ENV").value_or("all"));
}

// A clause, if a variable gives srun an option that changes what its tasks run, or where.
std::string hidden_by_variables(const Shell& shell, const slurm::Options& options) {
    for (const char* name : {"SLURM_TASK_PROLOG", "SLURM_PROLOG", "SLURM_WORKING_DIR", "SLURM_REMOTE_CWD",
                             "SLURM_SRUN_MULTI", "SLURM_BCAST", "SRUN_CONTAINER"}) {
        if (shell.variables.passed_on(name)) {
            return fmt::format("srun takes an option from {}", name);
        }
    }
    const Value list = exports_of(shell, options);
    const bool passes_all = list.is_known() && (to_lower(list.raw()) + ',').starts_with("all,");
    const auto is_plain = [](const std::string& entry) {
        return Value::from_shown(entry.substr(0, entry.find('='))).is_known() &&
               entry.find_first_of("'\"") == std::string::npos;
    };
    return !passes_all ? "srun has no --export=ALL, and so does not pass the script's variables on"
           : std::ranges::all_of(split(list.raw(), ','), is_plain)
               ? ""
               : "what srun's --export adds is not plain to see";
}

// Unlike sbatch, srun lets a variable that is set win over `--export=ALL,NAME=VALUE`.
void add_exports(Shell& task, const std::string& list) {
    Progress& progress = *task.progress;
    Patch added = progress.tools.before_export
                      ? progress.tools.before_export(list, progress.at.step->environment)
                      : Patch{};
    for (const auto& [name, value] : slurm::values_in_export(list)) {
        if (const std::optional<Value> own = task.variables.passed_on(name); !own) {
            added[name] = value;
        } else if (steers_python(name) && !added.contains(name) && own->shown() != value) {
            task.remark = std::make_shared<const std::string>(
                fmt::format("srun's --export does not replace {}, which is set already", name));
        }
    }
    task.variables.apply(added);
}

}  // namespace

Shells run_step(const Shell& shell, const Values& words) {
    if (lacks_command(words)) {
        return with_status(shell, some_failure());
    }
    const Result<slurm::StepLine> step = slurm::read_step(shown(words));
    const auto is_changed = [&shell](const char* name) {
        const auto value = shell.variables.passed_on(name);
        return value && value->shown() != shell.progress->start.environment.get(name);
    };
    const bool has_own_options = std::ranges::any_of(
        std::array{"SLURM_TORCH_ENV", "SLURM_TORCH_CHECK", "SLURM_TORCH_SKIP"}, is_changed);
    // The error names an option, and a variable may have made that out of a secret.
    const bool may_quote = std::ranges::all_of(words, [&shell](const Value& word) {
        return !word.raw().starts_with('-') ||
               is_spelled_out(shell, word.raw().substr(0, word.raw().find('=')));
    });
    const std::string why = !step && may_quote         ? step.error().message
                            : !step || has_own_options ? "srun is used in a way that is not followed"
                                                       : hidden_by_variables(shell, step->options);
    if (!why.empty()) {
        return mentions_python(words) ? run_unjudged_python(shell, words, Reason::wrapper, why)
                                      : run_other_program(shell, words, Reason::wrapper, why);
    }
    const Scope scope(*shell.progress);
    scope.at.without_devices = slurm::accelerators_asked(step->options) == slurm::Asked::zero;
    scope.at.in_step = scope.at.starts_step = true;
    scope.at.captures = false;
    Shell child = subshell_of(shell);
    scope.at.step =
        std::make_shared<const Step>(Step{step->options, environment_of(shell.variables, *shell.progress),
                                          !scope.at.step && !step->options.contains("multi-prog")});
    child.variables.enter_step();
    child.variables.apply(foresee_step(step->options, scope.at.step->environment));
    if (step->options.contains("chdir")) {
        child.directory = folder_to_start_in(shell, step->options.at("chdir"));
    }
    add_exports(child, exports_of(shell, step->options).shown());
    const Values command = as_values(step->command, words);
    Shells results =
        after_child(shell, step->options.contains("multi-prog") ? run_tasks(std::move(child), command)
                                                                : run_program(std::move(child), command));
    for (Shell& result : results) {
        // Each task prints, and srun may fail by itself.
        result.output += Value::unknown();
        if (result.succeeded() == true &&
            shell.progress->reading.events[result.event].kind != Event::Kind::works) {
            result = std::move(as_usual(std::move(result))[0]);
        }
    }
    return results;
}

// Its first rank runs where the script does, and with the script's variables.
std::optional<Shells> run_mpi(const Shell& shell, const Values& words) {
    std::size_t next = 1;
    while (next < words.size() && words[next].raw().starts_with('-')) {
        const std::optional<std::size_t> count = values_of_mpi_option(words, next);
        if (!count) {
            return std::nullopt;
        }
        next += 1 + *count;
    }
    const Values command = from(words, next);
    const Found own = find_on_path(shell, words[0].raw());
    const bool is_script =
        !command.empty() && (is_shell(command[0].raw()) || command[0].raw().ends_with(".sh"));
    if (!(is_script || mentions_python(command)) || contains(shown(words), ":") || !own.path || own.doubt) {
        return std::nullopt;
    }
    // It may put its own folder first on PATH, though the system's does so only if it is named by its path.
    const std::string beside =
        join_path(parent_path(real_path(*own.path).value_or(*own.path)), command[0].raw());
    const Found found = find_on_path(shell, command[0].raw());
    const bool is_systems = !contains(words[0].raw(), "/") && is_one_of(parent_path(beside), "/usr/bin /bin");
    if (!contains(command[0].raw(), "/") && exists(beside) && !is_systems && found.path != beside) {
        return std::nullopt;
    }
    const Scope scope(*shell.progress);
    scope.at.step = std::make_shared<const Step>(Step{.is_known = false});
    scope.at.captures = false;
    Shell child = subshell_of(shell);
    child.variables.enter_step();
    Shells results = after_child(shell, run_program(std::move(child), command));
    for (Shell& result : results) {
        result.output += Value::unknown();
    }
    return results;
}

}  // namespace torch_env::batch
