#include "pipeline/load_modules.hpp"

#include <deque>

#include "install/container.hpp"
#include "job/named_environment.hpp"
#include "job/setup.hpp"
#include "libraries/torch_model.hpp"
#include "loader/search.hpp"
#include "pipeline/flow.hpp"
#include "pipeline/give_way.hpp"
#include "pipeline/python_finder.hpp"
#include "torch/needs.hpp"

namespace torch_env::pipeline {
namespace {

profile::Profile profile_of_torch(const Job& job, const program::Interpreter& interpreter) {
    const Platform platform = torch::platform_of(&interpreter).value_or(Platform{});
    // The torch itself vouches for a release that our tables may lack.
    if (auto found = profile::find_profile(job.lua(), platform.profile_name(), job.request.task.partition)) {
        return *std::move(found);
    }
    return {
        .name = platform.profile_name(), .platform = platform, .base = job.find_profile("cpu").value().base};
}

profile::Wants wants_of(const Job& job, const std::optional<torch::Installation>& torch) {
    const profile::Profile& profile = *job.profile;
    profile::Wants wants{.glibcxx = profile.glibcxx};
    if (!torch) {
        wants.is_thorough = job.request.command.empty() || may_run_shell_commands(job);
        return wants;
    }
    const torch::LibraryNeeds needs =
        torch::needs_of(job.system(), *torch, job.program.environment(job.incoming));
    const bool same_cuda = torch->build.platform.version().part(0) == profile.platform.version().part(0);
    wants.cudnn_version = same_cuda ? needs.cudnn : std::nullopt;
    if (torch->build.platform.stack == profile.platform.stack && !torch->build.platform.release.empty()) {
        wants.built_for = torch->build.platform;
    }
    // A hint narrows nothing: the script may activate another environment.
    if (job.own_interpreter() != nullptr) {
        wants.is_torch_known = true;
        wants.cudnn = needs.cudnn.has_value();
        wants.glibcxx = needs.glibcxx;
    } else {
        wants.glibcxx = std::max(wants.glibcxx, needs.glibcxx);
    }
    return wants;
}

// The variables that the profile sets outside its modules. The user's own values stay.
Environment with_settings(const Job& job, const profile::Profile& profile, const profile::Choice& choice) {
    Environment environment = choice.environment;
    if (choice.is_loan) {
        environment.set(profile::Loan::variable, join(choice.modules, ":"));
    } else {
        job.earlier.loan.keep_behind(job.request.environment, environment);
    }
    profile::prepend_library_folders(environment, choice.library_folders);
    for (const auto& [name, value] : profile.variables) {
        if (!job.incoming.has(name)) {
            environment.set(name, value);
        }
    }
    if (!profile.image.empty()) {
        install::put_shims_on_path(profile, environment);
    }
    profile::Record record{.profile = profile.name,
                           .modules = choice.ours,
                           .folders = job.earlier.folders,
                           .on_submit_host = job.request.task.in_salloc_shell};
    if (choice.is_loan) {
        record.loan = job.earlier.loan;
    } else {
        record.add_folders(job.incoming, choice.environment);
    }
    record.add_edits(choice.environment, environment);
    record.write(environment);
    environment.set("TORCH_ENV_PROFILE", profile.name);
    if (!job.request.config.empty()) {
        environment.set("TORCH_ENV_CONFIG", job.request.config);
    }
    return environment;
}

// A toolkit may load the old gcc that it was built with. That libstdc++ would fail what the job opens later.
void drop_older_libstdcxx(const Job& job, Environment& environment, const profile::Lacks& lacks) {
    const auto found_under = [&job](const Environment& searched) {
        return loader::find_library(job.system(), searched, "libstdc++.so.6");
    };
    const Strings path = environment.list("LD_LIBRARY_PATH");
    const auto ours = job.incoming.list("LD_LIBRARY_PATH") == path ? std::nullopt : found_under(environment);
    if (!ours || !contains(path, ours->place.folder) ||
        contains(job.incoming.list("LD_LIBRARY_PATH"), ours->place.folder)) {
        return;
    }
    Environment without = environment;
    without.remove_entry("LD_LIBRARY_PATH", ours->place.folder);
    const auto other = found_under(without);
    if (other && ours->file->highest_version("GLIBCXX") < other->file->highest_version("GLIBCXX") &&
        (!lacks || lacks(without).size() <= lacks(environment).size())) {
        environment = without;
    }
}

void give_up(Job& job, const Finding& finding) {
    job.findings = {{finding}, {}};
    job.usable = false;
}

// `lacks` are those of `torch`, and of any other that the job has.
void load(Job& job, const std::optional<torch::Installation>& torch, const profile::Lacks& lacks,
          bool for_real) {
    profile::Profile& profile = *job.profile;
    const slurm::Task& task = job.request.task;
    if (const auto added = profile::add_variables(job.lua(), profile, task.partition, task.job_id, task.node);
        !added) {
        return give_up(job, site_mistake(added.error().message));
    }
    if (!profile.image.empty() && !profile.modules) {
        profile.modules = install::modules_for_image(job);
    }
    const std::string torch_folder = torch ? torch->build.folder : "";
    profile::Plans plans(job.incoming);
    const profile::Plan* const plan = plans.find(profile.name, torch_folder);
    const auto standing = standing_loan(job, lacks);
    Result<profile::Choice> choice =
        standing ? *standing : job.chooser().choose(profile, job.wants, lacks, job.earlier, plan, for_real);
    if (!choice) {
        return give_up(job, site_mistake(choice.error().message));
    }
    if (!profile.modules && !choice->is_loan) {
        drop_older_libstdcxx(job, choice->environment, lacks);
    }
    job.environment = with_settings(job, profile, *choice);
    if (choice->plan) {
        choice->plan->torch = torch_folder;
        job.session->plans.add(*choice->plan);
        plans.add(*choice->plan);
        job.environment.apply({{profile::plans_variable, plans.text()}});
    }
    // With code left unseen, the job may get other modules than the choice has.
    const bool is_known = job.request.runs || choice->withheld.unseen.empty();
    job.modules = is_known ? choice->modules : Strings{};
    job.has_toolkit = choice->has_toolkit;
    job.reasons = choice->reasons;
    job.withheld = choice->withheld;
    job.loaded = job.modules;
    std::ranges::copy(is_known ? choice->scripts : Strings{}, std::back_inserter(job.loaded));
    std::erase_if(job.loaded, [&](const std::string& name) {
        return contains(job.incoming.list("LOADEDMODULES"), name) ||
               contains(job.earlier.loan.modules, name) ||
               (contains(choice->scripts, name) && contains(job.earlier.modules, name));
    });
    job.findings = check_modules(*choice, job.site()->file);
}

void load_for(Job& job, const PythonFinder& finder, bool for_real) {
    const auto torch = finder.torch(job);
    load(job, torch, torch ? libraries::lacks_of(job, finder.python(), *torch) : profile::Lacks{}, for_real);
}

profile::Lacks lacks_of_all(std::vector<profile::Lacks> of_each) {
    return [of_each = std::move(of_each)](const Environment& environment) {
        std::vector<profile::Need> all;
        for (const profile::Lacks& lacks : of_each) {
            for (profile::Need& need : lacks(environment)) {
                if (std::ranges::count(all, need.id, &profile::Need::id) == 0) {
                    all.push_back(std::move(need));
                }
            }
        }
        return all;
    };
}

// Loads the modules that suit the torch at hand, and once more if they brought another. `chosen_for` is the
// folder of the torch that they were last chosen for.
void suit_torch(Job& job, PythonFinder& finder, std::optional<std::string>& chosen_for, bool for_real) {
    for (int round = 0; round < 2 && job.usable && job.request.profile; ++round) {
        const auto torch = finder.torch(job);
        const std::string folder = torch ? torch->build.folder : "";
        if (job.request.is_auto() && torch && job.interpreter) {
            job.profile = profile_of_torch(job, *job.interpreter);
        }
        if (chosen_for == folder || !job.profile) {
            break;
        }
        chosen_for = folder;
        job.wants = wants_of(job, torch);
        load_for(job, finder, for_real);
        finder.look(job);
    }
}

}  // namespace

Job load_modules(Session& session, Machine& machine, Request request, Look look) {
    Job job(session, machine, std::move(request));
    finish_activation(job);
    if (!session.site || (job.request.profile && !job.request.is_auto())) {
        const auto named = job.find_profile(job.request.profile.value_or(""));
        if (named) {
            job.profile = *named;
        } else {
            give_up(job, named.error());
        }
    }
    PythonFinder finder(look == Look::at_python);
    finder.look(job);
    std::optional<std::string> chosen_for;
    suit_torch(job, finder, chosen_for, false);
    // Where the preview withheld nothing, it is the load.
    if (job.request.runs && job.usable && job.withheld.anything) {
        load_for(job, finder, true);
        finder.look(job);
        suit_torch(job, finder, chosen_for, true);
    }
    if (job.profile && (!job.request.is_auto() || job.own_interpreter() != nullptr)) {
        job.platform = job.profile->platform;
    } else if (job.request.is_auto() && !job.profile) {
        job.findings.not_checked.push_back({"profile", "auto found no torch, so no modules were loaded"});
    }
    return job;
}

void suit_commands(Job& job, const std::vector<Job>& commands) {
    job.interpreter = commands.front().interpreter;
    std::deque<torch::Installation> torches;
    std::vector<profile::Lacks> of_each;
    for (const Job& command : commands) {
        const auto torch = torch::installation_of(command.program, *command.interpreter);
        if (!torch) {
            continue;
        }
        const bool is_lacking =
            !libraries::lacks_of(command, command.program, *torch)(command.environment).empty();
        // Otherwise the script has seen to it, perhaps by modules of its own.
        if (is_lacking || (job.request.is_auto() && torches.empty())) {
            of_each.push_back(libraries::lacks_of(job, command.program, torches.emplace_back(*torch)));
        }
        if (job.request.is_auto() && &command == &commands.front()) {
            job.profile = profile_of_torch(job, *command.interpreter);
            job.wants = wants_of(job, *torch);
        }
    }
    if (!torches.empty() && job.profile && job.usable) {
        load(job, torches.front(), lacks_of_all(std::move(of_each)), job.request.runs);
    }
}

}  // namespace torch_env::pipeline
