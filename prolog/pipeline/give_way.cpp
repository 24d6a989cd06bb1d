#include "pipeline/give_way.hpp"

#include "job/command_text.hpp"
#include "job/setup.hpp"
#include "libraries/binaries.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/profile_libraries.hpp"
#include "libraries/torch_model.hpp"
#include "pipeline/python_finder.hpp"
#include "profile/preview.hpp"

namespace torch_env::pipeline {
namespace {

Strings not_among(Strings names, const Strings& others) {
    std::erase_if(names, [&](const std::string& name) { return contains(others, name); });
    return names;
}

bool has_modules_to_lend(const Job& job) {
    return job.usable && job.profile && job.request.profile &&
           !profile::Record::read(job.environment).loan.is_made;
}

Environment as_loan(const Job& job) {
    Environment environment = job.environment;
    profile::Record record = profile::Record::read(environment);
    record.loan = profile::Loan::make(job.chooser().system().environment, environment);
    if (job.earlier.loan.is_made) {
        record.loan.theirs = job.earlier.loan.theirs;
    }
    // What an outer step really loaded stays so.
    record.loan.modules = not_among(record.modules, job.earlier.modules);
    if (!record.loan.modules.empty()) {
        const Environment unnamed = environment;
        environment.set(profile::Loan::variable, join(record.loan.modules, ":"));
        record.add_edits(unnamed, environment);
    }
    record.modules = job.earlier.modules;
    record.folders = job.earlier.folders;
    std::erase_if(record.edits, [](const auto& edit) { return profile::is_module_state(edit.first); });
    for (const auto& [name, edit] : record.edits) {
        record.loan.before.erase(name);
        record.loan.after.erase(name);
    }
    record.write(environment);
    return environment;
}

// In a step, a swap needs a reason. Elsewhere, sparing does.
bool is_better_spared(const Job& job, const Environment& spared, bool is_step) {
    if (const auto torch = libraries::torch_at_hand(job)) {
        return (is_step || !libraries::torch_loads(job, *torch, job.environment)) &&
               libraries::torch_loads(job, *torch, spared);
    }
    return is_step || (job.program.kind == program::Kind::unknown && mentions_python(job.request.command)) ||
           (libraries::is_binary(job) && !libraries::binary_starts(job, job.environment) &&
            libraries::binary_starts(job, spared));
}

}  // namespace

void keep_earlier_loan(Job& job) {
    if (job.earlier.loan.is_made && (!job.profile || !job.usable)) {
        Environment lent = job.request.environment;
        job.earlier.undo_edits(lent);
        Environment without = lent;
        job.earlier.loan.take_back(without);
        lent.apply(without.changes_to(job.environment));
        job.environment = lent;
    }
}

std::optional<profile::Choice> standing_loan(const Job& job, const profile::Lacks& lacks) {
    const profile::Record& earlier = job.earlier;
    const profile::Profile& profile = job.profile.value();
    if (earlier.loan.modules.empty() || earlier.profile != profile.name || earlier.on_submit_host) {
        return std::nullopt;
    }
    profile::Choice choice{.environment = job.request.environment,
                           .modules = earlier.loan.modules,
                           .ours = earlier.modules,
                           .is_loan = true};
    earlier.undo_edits(choice.environment);
    choice.library_folders = not_among(job.request.environment.list("LD_LIBRARY_PATH"),
                                       choice.environment.list("LD_LIBRARY_PATH"));
    const bool is_whole = std::ranges::all_of(earlier.loan.entries, [&](const auto& lent) {
        return not_among(lent.second, choice.environment.list(lent.first)).empty();
    });
    // In another partition, the site may name others.
    Strings named = profile.modules.value_or(Strings{});
    named.insert(named.end(), profile.base.begin(), profile.base.end());
    const bool has_named =
        not_among(not_among(named, choice.modules), job.incoming.list("LOADEDMODULES")).empty();
    Environment searched = choice.environment;
    profile::prepend_library_folders(searched, choice.library_folders);
    const bool serves = is_whole && has_named && (!lacks || lacks(searched).empty());
    return serves ? std::optional(choice) : std::nullopt;
}

void spare_own_modules(Job& job) {
    const Strings displaced =
        not_among(not_among(job.incoming.list("LOADEDMODULES"), job.environment.list("LOADEDMODULES")),
                  job.earlier.modules);
    if (displaced.empty() || !has_modules_to_lend(job)) {
        return;
    }
    // A step that names another profile asks for the swap.
    const profile::Loan& outer = job.earlier.loan;
    const bool is_step = outer.is_made && job.earlier.profile == job.profile->name;
    Environment spared = as_loan(job);
    if (is_step && !not_among(displaced, outer.theirs).empty()) {
        profile::Record::read(spared).loan.keep_behind(job.incoming, spared);
    } else if (is_step) {
        outer.keep_behind(job.request.environment, spared);
    }
    if (is_better_spared(job, spared, is_step)) {
        job.environment = spared;
        std::erase_if(job.findings.found, [](const Finding& note) { return module_swapped == note.id; });
        if (is_step) {
            job.loaded.clear();
        }
    }
}

bool lend_modules(Job& job) {
    const bool may_load =
        (may_run_shell_commands(job) || job.program.interactive) && !job.counts_on_our_modules;
    if (may_load && has_modules_to_lend(job)) {
        job.environment = as_loan(job);
    }
    return may_load;
}

void hold_serving_modules(Job& job) {
    profile::Record record = profile::Record::read(job.environment);
    const Strings loaded = job.environment.list("LOADEDMODULES");
    Strings unload = not_among(job.modules, not_among(job.modules, loaded));
    if (!record.loan.is_made || unload.empty() || !job.chooser().system().command) {
        return;
    }
    const profile::ModuleSystem& system = job.chooser().system();
    unload.insert(unload.begin(), {"--force", "unload"});
    const auto without = profile::preview_module_command(
        *system.command, unload, job.environment, job.request.deadline.share(0.25),
        job.request.runs ? profile::Purpose::job : profile::Purpose::looking);
    if (without) {
        record.loan.hold(job.environment, without->environment, system.is_lmod());
        record.write(job.environment);
        libraries::note_as_ours(job.environment, record.loan.entries["LD_LIBRARY_PATH"]);
    }
}

}  // namespace torch_env::pipeline
