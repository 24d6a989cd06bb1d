#include "admin/doctor.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "facts/store.hpp"
#include "pipeline/flow.hpp"
#include "pipeline/site_default.hpp"
#include "profile/preview.hpp"
#include "report/catalog.hpp"
#include "slurm/candidates.hpp"
#include "slurm/host_list.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::admin {
namespace {

using Condition = Examination::State;
using NodesByKind = std::map<std::pair<std::string, std::string>, Strings>;  // by partition and kind

constexpr std::chrono::seconds time_for_a_test{120};

Examination examine_site(const Job& job) {
    if (!job.site()) {
        return {"site.lua", Condition::failed, job.site().error().message};
    }
    for (const auto& [id, severity] : job.site()->severities) {
        if (const auto known = report::parse_skips(id); !known) {
            return {"site.lua", Condition::failed, "severity: " + known.error().message};
        }
    }
    if (const std::string& socket = job.site()->syslog;
        !socket.empty() && socket != "/dev/log" && !exists(socket)) {
        return {"site.lua", Condition::warning,
                fmt::format("syslog: there is no socket {}, so nothing is logged", socket)};
    }
    const Mode mode = job.policy().mode;
    if (mode != Mode::enforce && job.request.default_mode == Mode::enforce) {
        return {"site.lua", Condition::warning,
                "it refuses no job, but a mistake in it would: add mode=warn to the line in plugstack.conf"};
    }
    return {"site.lua", Condition::ok,
            fmt::format("{}{}", exists(job.site()->file) ? job.site()->file : "none",
                        mode == Mode::enforce ? ", enforcing"
                        : mode == Mode::warn  ? ", only warning"
                                              : ", checks off")};
}

Examination examine_modules(const Job& job) {
    const profile::ModuleSystem& system = job.chooser().system();
    const auto listed = system.command.and_then([&](const std::string& command) {
        return profile::preview_module_command(command, {"list"}, system.environment,
                                               Deadline::in(time_for_a_test));
    });
    if (listed && !listed->withheld.unseen.empty()) {
        return {"modules", Condition::not_checked, listed->withheld.unseen};
    }
    if (!listed || listed->failed) {
        return {"modules", Condition::failed,
                split(listed ? "`module list` fails: " + listed->messages : listed.error().message, '\n')
                    .front()};
    }
    if (std::ranges::none_of(system.environment.list("MODULEPATH"), is_directory)) {
        return {"modules", Condition::warning,
                "no folder of MODULEPATH exists; site.lua can name a modulepath"};
    }
    return {"modules", Condition::ok,
            fmt::format("{}{}", system.is_lmod() ? "Lmod, " : "Environment Modules, ", *system.command)};
}

Examination examine_facts(const profile::Site& site, const slurm::Controller& controller, facts::Store& store,
                          NodesByKind& usable) {
    if (site.node_facts.empty()) {
        return {"node facts", Condition::not_checked,
                "site.lua names no node_facts, so jobs are judged only when they start"};
    }
    const auto groups = controller.node_groups();
    const auto boots = groups ? controller.boot_times() : failure(groups.error());
    if (!groups || !boots) {
        return {"node facts", Condition::not_checked, boots.error().message};
    }
    const auto entries = store.entries();
    Strings lacking;
    for (const slurm::NodeGroup& group : *groups) {
        for (const std::string& node : group.nodes) {
            const auto entry = entries.find(node);
            if (entry != entries.end() && boots->contains(node) && entry->second.time >= boots->at(node) &&
                store.kind(entry->second.kind)) {
                usable[{group.partition, entry->second.kind}].push_back(node);
            } else {
                lacking.push_back(node);
            }
        }
    }
    if (lacking.empty()) {
        return {"node facts", Condition::ok, "every node has fresh ones in " + site.node_facts};
    }
    return {"node facts", Condition::warning,
            fmt::format("missing, stale or damaged for {}: run torch-env node --collect",
                        slurm::compress_hosts(lacking))};
}

// A job is told nothing of a default that cannot be had, so this is the only word of it.
Examination examine_defaults(const std::map<std::string, std::string>& defaults, Session& session,
                             const Request& request, const slurm::Controller& controller) {
    const auto partitions = controller.partition_sizes();
    Strings sound;
    for (const auto& [partition, value] : defaults) {
        Request tried = request;
        tried.task.partition = partition;
        if (partitions && !partitions->contains(partition)) {
            return {"defaults", Condition::failed, "there is no partition " + partition};
        }
        if (!pipeline::take_default(session, tried, value)) {
            return {
                "defaults", Condition::failed,
                fmt::format("there is no profile '{}' for {}", value.substr(0, value.find(':')), partition)};
        }
        sound.push_back(fmt::format("{} in {}", value, partition));
    }
    return {"defaults", Condition::ok, join(sound, ", ")};
}

// What a site would not refuse is still its own to mend.
Examination result_of(const std::string& profile, const Findings& findings, const Job& job) {
    if (job.withheld.may_change_variables()) {
        return {profile, Condition::not_checked, job.withheld.reason()};
    }
    const Verdict verdict = decide(findings, {});
    if (!verdict.has(Severity::error) && !verdict.has(Severity::warning)) {
        return {profile, Condition::ok, join(job.modules, " ")};
    }
    const Finding& gravest = verdict.findings.front().finding;
    return {profile, verdict.has(Severity::error) ? Condition::failed : Condition::warning,
            fmt::format("{}: {}", gravest.id, gravest.summary)};
}

// With no kind, this host stands in for the nodes, and no accelerator is looked for.
void examine_profiles(Session& session, Request request, const facts::Kind* kind, const ProfileResult& place,
                      const Progress& progress, std::vector<ProfileResult>& results) {
    request.task = {.node = slurm::first_host(place.nodes),
                    .partition = place.partition,
                    .gpus_on_node = 1,
                    .job_has_gpus = true};
    request.command = {"/bin/true"};
    request.mode = Mode::enforce;
    request.skips = {"local"};  // the site's own checks are about real jobs
    request.deadline = Deadline::in(time_for_a_test);
    const Job survey(session, session.here, request);
    Machine& machine = kind != nullptr ? session.machine_like(*kind, request.task.node) : session.here;
    for (const std::string& name : survey.offered_profiles()) {
        const Stack stack = survey.find_profile(name).value_or(profile::Profile{}).platform.stack;
        if (kind != nullptr && stack != Stack::cpu && kind->accelerators.of(stack).empty()) {
            continue;
        }
        progress(fmt::format("{} on {}{}", name, place.nodes,
                             place.partition.empty() ? "" : " in " + place.partition));
        request.profile = name;
        request.deadline = Deadline::in(time_for_a_test);
        Job job = pipeline::prepare(session, machine, request);
        job.needs_nothing = false;  // `true` stands for any program
        Findings findings = pipeline::evaluate(job);
        findings.add(kind != nullptr ? pipeline::evaluate_hardware(job, findings) : Findings{});
        results.push_back({place.partition, place.nodes, result_of(name, findings, job)});
    }
}

}  // namespace

DoctorsReport examine_cluster(Request request, bool config_is_named, const Progress& progress) {
    progress("Slurm and the plugin");
    const slurm::Controller controller(request.environment, Deadline::in(time_for_a_test));
    const auto settings = controller.settings();
    PluginSetup setup = examine_plugin(settings, slurm::find_slurm_conf(request.environment),
                                       controller.ask({"srun", "--help"}));
    DoctorsReport report{setup.results};
    auto& [tests, profiles] = report;
    if (!settings) {
        tests.insert(tests.begin(), {"slurmctld", Condition::failed, settings.error().message});
    }

    request.config = config_is_named || setup.config.empty() ? request.config : setup.config;
    Session session(request);
    const Job here(session, session.here, request);
    tests.push_back(examine_site(here));
    progress("the files' owners");
    setup.files.insert(setup.files.end(),
                       {join_path(installation_prefix(), "bin/torch-env"), shared_file(""),
                        profile::site_file(request.config), session.site ? session.site->node_facts : ""});
    tests.push_back(examine_ownership(setup.files, settings ? slurm::option_of(*settings, "SlurmUser") : ""));
    if (!session.site) {
        return report;
    }

    if (!setup.defaults.empty()) {
        tests.push_back(examine_defaults(setup.defaults, session, request, controller));
    }
    progress("the module system and the node facts");
    tests.push_back(examine_modules(here));
    facts::Store store(session.site->node_facts);
    NodesByKind usable;
    tests.push_back(examine_facts(*session.site, controller, store, usable));
    for (const auto& [key, nodes] : usable) {
        examine_profiles(session, request, &*store.kind(key.second),
                         {key.first, slurm::compress_hosts(nodes)}, progress, profiles);
    }
    if (usable.empty()) {
        examine_profiles(session, request, nullptr, {"", request.task.node}, progress, profiles);
    }
    for (const std::string& name : here.offered_profiles()) {
        if (std::ranges::none_of(profiles,
                                 [&name](const ProfileResult& row) { return row.result.subject == name; })) {
            profiles.push_back(
                {"", "-", {name, Condition::not_checked, "no node with facts has its kind of accelerator"}});
        }
    }
    if (const std::string& unseen = here.chooser().offers_unseen(); !unseen.empty()) {
        tests.push_back({"other profiles", Condition::not_checked, unseen});
    }
    return report;
}

}  // namespace torch_env::admin
