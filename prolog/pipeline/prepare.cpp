// The second half of `prepare`: the settings beyond the modules, and the commands of a script.
#include "install/build.hpp"
#include "install/wheelhouse.hpp"
#include "job/command_text.hpp"
#include "job/cpu_step.hpp"
#include "job/named_environment.hpp"
#include "libraries/binaries.hpp"
#include "libraries/later_torch.hpp"
#include "libraries/own_code.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/profile_libraries.hpp"
#include "libraries/torch_model.hpp"
#include "nested/script_commands.hpp"
#include "pipeline/flow.hpp"
#include "pipeline/give_way.hpp"
#include "pipeline/load_modules.hpp"
#include "pipeline/python_finder.hpp"

namespace torch_env::pipeline {
namespace {

void apply_settings(Job& job, const std::vector<Job>& commands = {}) {
    keep_named_environment_first(job);
    if (job.usable) {
        install::set_up_build(job);
        install::pin_to_wheelhouse(job);
        spare_own_modules(job);
        libraries::put_own_libraries_first(job, commands);
        job.leaves_torch_alone = libraries::leaves_torch_alone(job);
        if (lend_modules(job)) {
            hold_serving_modules(job);
        }
    }
}

std::string torch_folder(const Job& job) {
    return job.interpreter && job.interpreter->torch ? job.interpreter->torch->folder : "";
}

// A script that has dropped its `module load cuda` may go on to load what needs that as a prerequisite, or
// lies behind it in a hierarchy.
void read_with_modules_it_counts_on(Job& job, Job& loaded) {
    nested::read_commands(job, prepare_command);
    if (!job.module_line_failed || profile::Record::read(job.environment).loan.modules.empty()) {
        return;
    }
    Job counting = loaded;
    counting.counts_on_our_modules = true;
    apply_settings(counting);
    nested::read_commands(counting, prepare_command);
    if (!counting.module_line_failed) {
        loaded.counts_on_our_modules = true;
        job = std::move(counting);
    }
}

bool has_sound_torch(const Job& command) {
    const auto torch =
        command.own_interpreter() != nullptr ? libraries::torch_at_hand(command) : std::nullopt;
    return torch && libraries::torch_loads(command, *torch, command.environment);
}

// Makes the job anew from `loaded`, for the torch that this now has and for those of `commands`.
void settle_anew(Job& job, Job loaded, const std::vector<Job>& commands = {}) {
    apply_settings(loaded, commands);
    if (loaded.environment == job.environment) {
        loaded.reading = std::move(job.reading);
        loaded.commands = std::move(job.commands);
    } else {
        nested::read_commands(loaded, prepare_command);
    }
    job = std::move(loaded);
}

// Of a script's torches, the library path suits the first, and the hook on PYTHONPATH sees to the others.
bool has_torch_beyond_the_hook(const Job& job) {
    if (std::ranges::none_of(nested::pythons_with_torch(job, prepare_command), libraries::needs_hook)) {
        return false;
    }
    Job hooked = job;
    hooked.commands.clear();
    libraries::add_hook(hooked.environment);
    nested::read_commands(hooked, prepare_command);
    return std::ranges::any_of(nested::pythons_with_torch(hooked, prepare_command), [](const Job& command) {
        return libraries::needs_hook(command) && !libraries::runs_hook(command);
    });
}

// A script is read under the prepared environment, and the torches found there can change that: it is their
// libraries that our modules must not displace. `loaded` is the job before its settings.
void follow_script(Job& job, Job loaded) {
    read_with_modules_it_counts_on(job, loaded);
    const std::vector<Job> pythons = nested::pythons_with_torch(job, prepare_command);
    const auto has_other_torch = [&job](const Job& python) {
        return torch_folder(python) != torch_folder(job);
    };
    if (std::ranges::any_of(pythons, has_other_torch)) {
        suit_commands(loaded, pythons);
        settle_anew(job, loaded);
    }
    loaded.folders_in_the_way = libraries::folders_in_way_of_script(job, pythons);
    if (!loaded.folders_in_the_way.empty()) {
        settle_anew(job, loaded);
    }
    if (!pythons.empty() && has_torch_beyond_the_hook(job)) {
        settle_anew(job, std::move(loaded), pythons);
    }
    // Only a gap in the profile needs that excuse.
    job.reaches_sound_torch =
        (job.findings.has_grave() || libraries::profile_falls_short(job)) &&
        (std::ranges::any_of(pythons, has_sound_torch) || std::ranges::any_of(job.commands, has_sound_torch));
    job.does_without_hook = job.reading && libraries::script_does_without_hook(job);
    job.is_cpu_script = script_turns_devices_off(job);
    job.needs_nothing = job.reading && job.reading->is_complete() && job.reading->commands.empty();
}

// The tasks of a step share one verdict, and their scripts may go separate ways by rank. So a step's script
// is not judged, but the modules suit the torch that it activates, and a variable that it sets may excuse the
// want of a device. A batch script with no sign of Python is read only for such an excuse.
void glance_at_script(Job& job, Job loaded) {
    const bool may_have_torch = nested::is_shell_script(job) && job.request.profile;
    const bool has_gap =
        job.policy().mode != Mode::off && (job.findings.has_grave() || libraries::profile_falls_short(job));
    const bool may_lack_device =
        job.platform && job.platform->stack != Stack::cpu && !job.request.task.job_has_gpus;
    if (!may_have_torch && !has_gap &&
        !(may_lack_device && contains(command_text(job.request), "_VISIBLE_DEVICES"))) {
        return;
    }
    Job followed = job;
    follow_script(followed, std::move(loaded));
    job.is_cpu_script = followed.is_cpu_script;
    job.needs_nothing = followed.needs_nothing;
    if (has_gap || may_have_torch) {
        job = std::move(followed);
        job.reading.reset();
        job.commands.clear();
    }
}

void prepare_script(Job& job) {
    Job loaded = job;
    apply_settings(job);
    if (!nested::is_shell_script(job) ||
        (job.request.starts_task && job.request.task.step == slurm::Step::srun)) {
        return glance_at_script(job, std::move(loaded));
    }
    follow_script(job, std::move(loaded));
    for (Job& command : job.commands) {
        apply_settings(command);
    }
    for (NotChecked& gap : job.findings.not_checked) {
        // Under `auto` its steps choose for themselves, but the lines that were not read may have none.
        gap.expected = gap.expected && (job.profile || !job.reading || job.reading->is_complete());
    }
}

}  // namespace

void finish_preparing(Job& job) {
    keep_earlier_loan(job);
    if (nested::is_shell_script(job) ||
        (job.usable && may_run_shell_commands(job) && !job.program.interactive)) {
        prepare_script(job);
    } else {
        apply_settings(job);
        job.needs_nothing = !may_run_shell_commands(job) && libraries::is_binary(job) &&
                            libraries::binary_starts(job, job.environment);
    }
    libraries::watch_for_later_torch(job);
}

}  // namespace torch_env::pipeline
