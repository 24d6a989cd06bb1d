#include "job/named_environment.hpp"

#include "batch/activation.hpp"
#include "core/check.hpp"
#include "core/files.hpp"
#include "profile/shell.hpp"
#include "program/activation.hpp"
#include "program/pasting.hpp"

namespace torch_env {
namespace {

const Check profile_no_python({
    .id = "profile.no-python",
    .needs = Needs::profile,
    .way_around = WayAround::warn_mode,
    .text = R"(
The environment given to `--torch-env` has no `bin/python` that can be run, so the job would get some other Python.

Usually that file is a link to an interpreter that has been moved or removed, or that this node lacks. Restore the
interpreter, or make the environment anew.)",
});

const Check profile_moved({
    .id = "profile.moved",
    .needs = Needs::profile,
    .text = R"(
The venv given to `--torch-env` was made in another folder, which its `bin/activate` still names. It was activated
where it is now.

Its `python` works, but `torchrun`, `pip` and its other scripts start the Python of the old folder. Use
`python -m torch.distributed.run`, or make the venv anew.)",
});

const Check profile_activation({
    .id = "profile.activation",
    .needs = Needs::profile,
    .text = R"(
A script that activates the environment given to `--torch-env` ended its shell, or did not finish in time. The job
runs in that environment, without what its scripts would have set.

Activate the environment by hand to see the fault. conda's scripts are in its `etc/conda/activate.d`.)",
});

constexpr std::string_view activated_variable = "_TORCH_ENV_ACTIVATED";
constexpr std::string_view unrun_variable = "_TORCH_ENV_UNRUN";  // etc/activate.bash reads it
// NAME=FOLDER. Only names that start with SLURM survive --export=NONE.
constexpr std::string_view name_memo_variable = "SLURM_TORCH_ENV_NAMED";
// From which an srun inside the job takes the option.
constexpr std::string_view inherited_option = "SLURM_SPANK__SLURM_SPANK_OPTION_torch_env_torch_env";

// Empty if the name is a profile's, or means nothing.
std::string environment_meant(const Job& job, const std::string& name) {
    const Request& request = job.request;
    if (const auto profile = is_path(name) || !job.site()
                                 ? std::nullopt
                                 : profile::find_profile(job.lua(), name, request.task.partition);
        profile && profile->known) {
        return "";
    }
    // salloc's shell keeps the option as it was typed, and may have changed folder since.
    const std::string memo = request.environment.get(name_memo_variable);
    if ((request.starts_task || request.task.step == slurm::Step::srun) && memo.starts_with(name + "=/") &&
        is_environment(memo.substr(name.size() + 1))) {
        return memo.substr(name.size() + 1);
    }
    const Strings found = environments_called(name, request);
    return found.size() == 1 ? found.front() : "";
}

// A venv counts before the conda environment under it. conda's base is active in any login shell, so is no
// choice.
std::string active_environment(const Environment& environment) {
    const std::string venv = environment.get("VIRTUAL_ENV");
    return !venv.empty() || environment.get("CONDA_DEFAULT_ENV") == "base" ? venv
                                                                           : environment.get("CONDA_PREFIX");
}

// Where a venv was made, if that is not where it is.
std::string former_folder(const std::string& prefix, const batch::VenvScript& script) {
    return program::is_same_folder(script.made_at, prefix) ? "" : script.made_at;
}

// Returns the scripts that are left to run.
Strings enter(const std::string& prefix, Job& job) {
    Environment& environment = job.incoming;
    if (environment.has("VIRTUAL_ENV")) {
        environment.remove_entry("PATH", environment.get("VIRTUAL_ENV") + "/bin");
        environment.unset("VIRTUAL_ENV");
    }
    if (program::is_conda_prefix(prefix)) {
        const bool is_entered = program::is_same_folder(environment.get("CONDA_PREFIX"), prefix);
        Strings scripts = is_entered ? Strings{} : program::conda_scripts(prefix, environment);
        program::enter_conda(prefix, program::conda_name_of(prefix), environment);
        return scripts;
    }
    program::enter_venv(prefix, environment);
    const std::string file = prefix + "/bin/activate";
    const batch::VenvScript script = batch::read_venv_script(file, environment);
    if (const std::string former = former_folder(prefix, script); !former.empty()) {
        job.of_activation.add(
            {profile_moved, Basis::note,
             fmt::format("{} is for {}, so the venv was activated where it is now", file, former)});
    }
    return script.is_edited ? Strings{file} : Strings{};
}

void run_scripts(Job& job) {
    const Request& request = job.request;
    const std::string& prefix = request.named_environment;
    const Strings scripts = unrun_scripts(job.incoming);
    const auto outcome =
        profile::source_script(shared_file("etc/activate.bash"), job.incoming, request.deadline.share(0.25));
    if (outcome) {
        const std::string former =
            former_folder(prefix, batch::read_venv_script(prefix + "/bin/activate", job.incoming));
        for (const auto& [name, value] : job.incoming.changes_to(outcome->environment)) {
            Strings entries = split(value.value_or(""), ':', Empty::keep);
            for (std::string& entry : entries) {
                if (!former.empty() && (entry + '/').starts_with(former + '/')) {
                    entry.replace(0, former.size(), prefix);
                }
            }
            job.incoming.apply({{name, value ? std::optional(join(entries, ":")) : std::nullopt}});
        }
    } else {
        const bool is_late = outcome.error().kind == ErrorKind::timeout;
        job.of_activation.add(
            {profile_activation,
             Basis::suspicion,
             fmt::format("the activation of {} {}, so its scripts have set nothing", prefix,
                         is_late ? "did not finish in time" : "ended its shell"),
             {{"scripts", join(scripts, ", ")}, {"ending", split(outcome.error().message, '\n').front()}}});
    }
    job.incoming.unset(unrun_variable);
    job.environment = job.incoming;
}

Finding no_python(const std::string& prefix) {
    const std::string python = prefix + "/bin/python";
    std::string target = python;
    for (int links = 0; links < 8 && read_link(target); ++links) {
        target = join_path(parent_path(target), read_link(target).value_or(""));
    }
    Finding finding{profile_no_python, Basis::policy,
                    fmt::format("the environment has no Python: {} cannot be run", python)};
    if (target != python) {
        finding.evidence.push_back({"leads_to", target});
    }
    finding.fixes = {program::is_venv(prefix)
                         ? Fix{"cat " + program::path_word(prefix + "/pyvenv.cfg"), false,
                               "names the Python that it was made from; restore that, or make the venv anew"}
                         : Fix{fmt::format("conda install -p {} python", program::path_word(prefix))}};
    return finding;
}

Findings tell_of_activation(const Job& job) {
    return job.line.words.empty() ? job.of_activation : Findings{};
}

const Inspection<Job> of_activation(profile_moved, tell_of_activation);

}  // namespace

bool is_environment(const std::string& folder) {
    return program::is_venv(folder) || program::is_conda_prefix(folder);
}

bool is_path(std::string_view name) {
    name = trim(name);
    return contains(name, "/") || name.starts_with('~') || name.starts_with('.') || name.starts_with('$');
}

std::string canonical_name(std::string_view name) {
    return is_path(name) ? std::string(trim(name)) : to_lower(trim(name));
}

std::string folder_meant(std::string_view path, const Request& request) {
    const std::string folder =
        program::tidy_path(request.directory, program::expand_path(trim(path), request.environment));
    const bool is_its_file = folder.ends_with("/bin/activate") || contains(folder, "/bin/python");
    return is_its_file && !is_directory(folder) ? parent_path(parent_path(folder)) : folder;
}

Strings environments_called(std::string_view name, const Request& request) {
    const std::string text(trim(name));
    Strings found;
    if (!is_path(text)) {
        const Strings roots = program::conda_roots(request.environment);
        const auto base = std::ranges::find_if(roots, program::is_conda_prefix);
        found = text == "base" && base != roots.end()
                    ? Strings{*base}
                    : program::conda_environments_named(text, roots, request.environment);
    }
    const std::string folder = folder_meant(text, request);
    return found.empty() && !text.empty() && is_environment(folder) ? Strings{folder} : found;
}

void take_named_environment(Job& job) {
    Request& request = job.request;
    std::string& prefix = request.named_environment;
    const bool is_line_of_script = !prefix.empty() && !request.script;
    if (request.profile && !request.is_auto()) {
        prefix = environment_meant(job, std::string(trim(*request.profile)));
    }
    if (!request.profile || prefix.empty()) {
        return;
    }
    request.profile = "auto";
    Environment& environment = job.incoming;
    if (request.starts_task) {
        environment.set(inherited_option, prefix);
        environment.unset(name_memo_variable);
    }
    const std::string active = active_environment(environment);
    const bool is_inherited = (request.task.step == slurm::Step::srun || is_line_of_script) &&
                              environment.get(activated_variable) == prefix;
    if (!program::is_same_folder(active, prefix)) {
        if (is_inherited && !active.empty()) {
            return;  // the job has since activated another
        }
        if (const Strings scripts = enter(prefix, job); !scripts.empty()) {
            environment.set(unrun_variable, join(scripts, ":"));
        }
    }
    if (const std::string bin = prefix + "/bin"; !is_inherited || !contains(environment.list("PATH"), bin)) {
        environment.set("PATH", environment.find("PATH").value_or(std::string(default_path)));
        environment.prepend("PATH", bin);
    }
    environment.set(activated_variable, prefix);
}

void finish_activation(Job& job) {
    const std::string& prefix = job.request.named_environment;
    if (prefix.empty() || !job.request.profile) {
        return;
    }
    if (job.request.runs && job.incoming.has(unrun_variable)) {
        run_scripts(job);
    }
    if (!is_executable_file(prefix + "/bin/python")) {
        job.findings.add(no_python(prefix));
        job.usable = false;
    }
}

bool is_in_named_environment(const Environment& environment) {
    return program::is_same_folder(environment.get(activated_variable), active_environment(environment));
}

std::optional<std::string> activation_undone(const Environment& environment, const std::string& python) {
    const Strings path = environment.list("PATH");
    const std::string bin = environment.get(activated_variable) + "/bin";
    if (!is_in_named_environment(environment) ||
        std::ranges::find(path, parent_path(python)) >= std::ranges::find(path, bin)) {
        return std::nullopt;
    }
    return fmt::format("export PATH={}:$PATH", shell_quote(bin));
}

Strings unrun_scripts(const Environment& environment) {
    return environment.list(unrun_variable);
}

void keep_named_environment_first(Job& job) {
    if (job.request.named_environment.empty() || job.has_image()) {
        return;
    }
    Strings path = job.environment.list("PATH");
    const auto own = std::ranges::find(path, job.request.named_environment + "/bin");
    const auto added =
        std::find_if(path.begin(), own, [before = job.incoming.list("PATH")](const std::string& folder) {
            return !contains(before, folder);
        });
    if (own != path.end() && added != own) {
        std::rotate(added, own, own + 1);
        job.environment.set("PATH", join(path, ":"));
    }
}

Patch memo_of_name(const Request& as_given, const Job& here) {
    const std::string& prefix = here.request.named_environment;
    const std::string memo = fmt::format("{}={}", trim(as_given.profile.value_or("")), prefix);
    return {{std::string(name_memo_variable), prefix.empty() ? std::nullopt : std::optional(memo)}};
}

}  // namespace torch_env
