#include "submission/submitted.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "job/named_environment.hpp"
#include "program/shebang.hpp"
#include "script/syntax.hpp"
#include "slurm/candidates.hpp"
#include "slurm/client_line.hpp"

namespace torch_env::submission {
namespace {

std::string script_text(const std::string& path) {
    return is_plain_file(path) && program::has_shebang(path) ? read_file(path).value_or("") : "";
}

// sbatch looks for a bare name in the command line's --chdir, and then on PATH.
std::string find_script(const Request& request, const slurm::Options& options) {
    const std::string& name = request.command.front();
    std::string plain = join_path(request.directory, name);
    const std::string chdir = slurm::option_of(options, "chdir");
    if (name.starts_with('.') ||
        (!chdir.empty() && slurm::option_of(slurm::script_options(script_text(plain)), "chdir") == chdir)) {
        return plain;
    }
    Strings folders = request.environment.list("PATH");
    folders.insert(folders.begin(), chdir);
    for (const std::string& folder : folders) {
        const std::string start = folder.empty() ? request.directory : join_path(request.directory, folder);
        if (std::string path = join_path(start, name); is_plain_file(path)) {
            return path;
        }
    }
    return plain;
}

// Only --export=ALL, with or without additions, leaves the job the environment that we can see.
bool apply_export(Request& request, const slurm::Options& options) {
    const Strings entries = split(options.contains("export") ? options.at("export") : "ALL", ',');
    for (const auto& [name, value] : slurm::values_in_export(slurm::option_of(options, "export"))) {
        // sbatch replaces a variable that is set, and srun does not.
        if (slurm::option_of(options, "client") != "srun" || !request.environment.has(name)) {
            request.environment.set(name, value);
        }
    }
    return !entries.empty() && to_lower(entries.front()) == "all" && !contains(join(entries, ""), "'") &&
           !contains(join(entries, ""), "\"");
}

// The names in --export=NONE or --export=A,B=1. Nothing for any other form.
std::optional<Strings> exported_names(const std::string& list) {
    Strings names = to_lower(list) == "none" ? Strings{} : split(list, ',');
    for (std::string& name : names) {
        name = name.substr(0, name.find('='));
    }
    const auto is_plain = [](const std::string& name) {
        return script::is_name(name) && !is_one_of(to_lower(name), "all none nil");
    };
    const bool is_known = !list.empty() && list.find_first_of("'\"") == std::string::npos &&
                          std::ranges::all_of(names, is_plain);
    return is_known ? std::optional(names) : std::nullopt;
}

Strings names_of(const Environment& environment) {
    Strings names;
    for (const auto& [name, value] : environment.variables()) {
        names.push_back(name);
    }
    return names;
}

std::string option_that_hides(const Request& request, const slurm::Options& options) {
    for (const char* name :
         {"export-file", "container", "multi-prog", "task-prolog", "prolog", "bcast", "uid", "gid"}) {
        if (options.contains(name)) {
            return fmt::format("--{} changes what the job runs, or how", name);
        }
    }
    if (contains(slurm::option_of(options, "export"), "TORCH_ENV_CONFIG=")) {
        return "--export gives the job another site.lua";
    }
    // Other plugins mount images and change environments.
    for (const auto& [name, value] : request.environment.variables()) {
        if (contains(name, "_SLURM_SPANK_OPTION_") && !contains(name, "_OPTION_torch_env_")) {
            return "the job has an option of another plugin";
        }
    }
    return "";
}

}  // namespace

std::optional<BatchScript> script_given(const Request& request, const slurm::Options& options) {
    BatchScript script{request.command};
    if (options.contains("wrap")) {
        script = {{"the script"}, "#!/bin/sh\n" + options.at("wrap") + '\n'};
    } else if (request.command.empty()) {
        script = {{"the script"}, slurm::option_of(options, "input")};
    } else {
        script.command.front() = find_script(request, options);
        script.text = script_text(script.command.front());
    }
    return script.text.starts_with("#!") ? std::optional(script) : std::nullopt;
}

Strings script_command(const BatchScript& script) {
    Strings command = program::shebang_words(script.text, script.command.front());
    command.insert(command.end(), script.command.begin(), script.command.end());
    return command;
}

Submitted read_submission(Request& request, const slurm::Options& options) {
    Submitted job{options};
    const std::string client = slurm::option_of(options, "client");
    slurm::Options of_step;  // that salloc starts
    if (client == "sbatch") {
        job.script = script_given(request, options);
        job.unexamined = job.script ? "" : "a script from a pipe is checked when it starts";
        job.remedy = "give sbatch a file";
        if (slurm::script_options(job.script ? job.script->text : "").contains("hetjob")) {
            job.options.emplace("hetjob", "");
        }
        request.command = job.script ? script_command(*job.script) : Strings{};
    } else if (client == "srun" && !request.command.empty()) {
        job.options.emplace("job-name", file_name(request.command.front()));
    } else if (client == "salloc") {
        // Its command runs on this host, unless that is srun.
        const bool is_step = !request.command.empty() && file_name(request.command.front()) == "srun";
        const slurm::StepLine step =
            is_step ? slurm::read_step(request.command).value_or(slurm::StepLine{}) : slurm::StepLine{};
        request.command = step.command;
        of_step = step.options;
        of_step["client"] = "srun";
        request.task.asked_for_zero = slurm::accelerators_asked(step.options) == slurm::Asked::zero;
        job.interactive = request.command.empty();
    }
    request.environment.set("SLURM_SUBMIT_DIR", request.directory);
    bool exports_all = true;
    for (const slurm::Options& given : {options, of_step}) {
        request.directory =
            given.contains("chdir") ? join_path(request.directory, given.at("chdir")) : request.directory;
        exports_all = apply_export(request, given) && exports_all;
    }
    if (job.script && options.contains("export")) {
        request.environment.set("SLURM_EXPORT_ENV", options.at("export"));
    }
    if (const std::string why = option_that_hides(request, options); !why.empty()) {
        job.unexamined = why;
        job.remedy = "run `torch-env check` in a short job";
    } else if (!is_directory(request.directory)) {
        job.unexamined = "this host has no folder " + request.directory;
        job.remedy = "give --chdir a folder that it shares with the nodes";
    } else if (!exports_all) {
        job.unexamined = "with that --export, the job's environment is known only when it starts";
        job.remedy = "use --export=ALL";
        job.passed_to_login = job.script ? exported_names(slurm::option_of(options, "export")) : std::nullopt;
    } else if (job.script && options.contains("get-user-env")) {
        job.unexamined = "with --get-user-env, the job's environment is known only when it starts";
        job.remedy = "leave that option out";
        job.passed_to_login = names_of(request.environment);
    } else if (job.script && contains(slurm::option_of(options, "export"), ",")) {
        job.passed_to_login = names_of(request.environment);  // sbatch takes any list for --get-user-env
    }
    return job;
}

bool may_run_python(const Request& request, const Submitted& job) {
    const program::Program program =
        program::identify(request.command, request.environment, request.directory);
    if (program.kind == program::Kind::python || program.container) {
        return true;
    }
    if (job.script) {
        return batch::may_lead_to_python(job.script->text);
    }
    return slurm::option_of(job.options, "client") == "sbatch" || job.options.contains("multi-prog") ||
           (program.kind == program::Kind::unknown && program::has_shebang(program.path)) ||
           batch::may_lead_to_python(join(request.command, " "));
}

Strings profiles_of_components(const Submitted& job) {
    std::vector<slurm::Options> components = slurm::script_components(job.script ? job.script->text : "");
    const Strings words = split(slurm::option_of(job.options, "hetjob"), '\0');
    // A component's options on the command line outrank its lines.
    for (std::size_t index = 0, component = 0; index < words.size(); ++index) {
        component += words[index] == ":" ? 1 : 0;
        components.resize(std::max(components.size(), component + 1));
        if (words[index].starts_with("--torch-env=")) {
            components[component]["torch-env"] = words[index].substr(words[index].find('=') + 1);
        } else if (words[index] == "--torch-env" && index + 1 < words.size()) {
            components[component]["torch-env"] = words[index + 1];
        }
    }
    Strings profiles;
    for (const slurm::Options& options : components) {
        const std::string name = canonical_name(slurm::option_of(options, "torch-env"));
        if (!name.empty() && !contains(profiles, name)) {
            profiles.push_back(name);
        }
    }
    return profiles;
}

}  // namespace torch_env::submission
