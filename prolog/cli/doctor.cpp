// torch-env doctor: an administrator's test of the installation, and of every profile on every kind of node.
#include "cli/doctor.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/files.hpp"
#include "core/printable.hpp"
#include "core/table.hpp"
#include "facts/store.hpp"
#include "profile/preview.hpp"
#include "report/catalog.hpp"
#include "report/json.hpp"
#include "slurm/candidates.hpp"
#include "slurm/host_list.hpp"
#include "slurm/node_config.hpp"
#include "submission/rehearsal.hpp"

namespace torch_env::cli {
namespace {

using Condition = Examination::State;
using NodesByKind = std::map<std::pair<std::string, std::string>, Strings>;  // by partition and kind

constexpr std::chrono::seconds time_for_a_test{120};

struct ProfileResult {
    std::string partition;
    std::string nodes;
    Examination result;
};

std::string condition_name(Condition state) {
    return state == Condition::ok        ? "ok"
           : state == Condition::warning ? "warning"
           : state == Condition::failed  ? "failed"
                                         : "not checked";
}

void show_progress(const std::string& text) {
    print_report(printable("testing " + text) + '\n');
}

Examination examine_site(const Context& context) {
    if (!context.site) {
        return {"site.lua", Condition::failed, context.site.error().message};
    }
    for (const auto& [id, severity] : context.site->severities) {
        if (const auto known = report::parse_skips(id); !known) {
            return {"site.lua", Condition::failed, "severity: " + known.error().message};
        }
    }
    if (const std::string& socket = context.site->syslog;
        !socket.empty() && socket != "/dev/log" && !exists(socket)) {
        return {"site.lua", Condition::warning,
                fmt::format("syslog: there is no socket {}, so nothing is logged", socket)};
    }
    const Mode mode = context.policy(false).mode;
    if (mode != Mode::enforce && context.request.default_mode == Mode::enforce) {
        return {"site.lua", Condition::warning,
                "it refuses no job, but a mistake in it would: add mode=warn to the line in plugstack.conf"};
    }
    return {"site.lua", Condition::ok,
            fmt::format("{}{}", exists(context.site->file) ? context.site->file : "none",
                        mode == Mode::enforce ? ", enforcing"
                        : mode == Mode::warn  ? ", only warning"
                                              : ", checks off")};
}

Examination examine_modules(Context& context) {
    const profile::ModuleSystem& system = context.chooser().system();
    const auto listed = system.command.and_then([&](const std::string& command) {
        return profile::preview_module_command(command, {"list"}, system.environment,
                                               Deadline::in(time_for_a_test));
    });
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
            const bool is_usable = entry != entries.end() && boots->contains(node) &&
                                   entry->second.time >= boots->at(node) && store.kind(entry->second.kind);
            (is_usable ? usable[{group.partition, entry->second.kind}] : lacking).push_back(node);
        }
    }
    if (lacking.empty()) {
        return {"node facts", Condition::ok, "every node has fresh ones in " + site.node_facts};
    }
    return {"node facts", Condition::warning,
            fmt::format("missing, stale or damaged for {}: run torch-env node --collect",
                        slurm::compress_hosts(lacking))};
}

// What a site would not refuse is still its own to mend.
Examination result_of(const std::string& profile, const Findings& findings, const Strings& modules) {
    const Verdict verdict = judge(findings, {});
    if (!verdict.has(Severity::error) && !verdict.has(Severity::warning)) {
        return {profile, Condition::ok, join(modules, " ")};
    }
    const Finding& gravest = verdict.findings.front().finding;
    return {profile, verdict.has(Severity::error) ? Condition::failed : Condition::warning,
            fmt::format("{}: {}", gravest.id, gravest.summary)};
}

// With no kind, this host stands in for the nodes, and no accelerator is looked for.
void examine_profiles(Request request, const facts::Kind* kind, const ProfileResult& place,
                      std::vector<ProfileResult>& results) {
    request.task = {.node = slurm::expand_hosts(place.nodes).front(), .partition = place.partition};
    request.command = {"/bin/true"};
    request.mode = Mode::enforce;
    request.deadline = Deadline::in(time_for_a_test);
    for (const std::string& name : Context(request).offered_profiles()) {
        request.profile = name;
        request.deadline = Deadline::in(time_for_a_test);
        Context context(request);
        const Stack stack = context.find_profile(name).value_or(profile::Profile{}).platform.stack;
        if (kind != nullptr && stack != Stack::cpu && kind->accelerators.of(stack).empty()) {
            continue;
        }
        show_progress(fmt::format("{} on {}{}", name, place.nodes,
                                  place.partition.empty() ? "" : " in " + place.partition));
        if (kind != nullptr) {
            context.system.stand_for(kind->system);
        }
        Prepared prepared = load_modules(context);
        judge_program(context, prepared);
        if (kind != nullptr) {
            prepared.findings.add(submission::judge_hardware(
                request, prepared, {*kind, place.partition, request.task.node, true}));
        }
        results.push_back(
            {place.partition, place.nodes, result_of(name, prepared.findings, prepared.modules)});
    }
}

int print_results(const std::vector<Examination>& installation, const std::vector<ProfileResult>& profiles,
                  bool as_json) {
    bool failed = false;
    const auto as_object = [&failed](const Examination& examination, const char* key) {
        failed = failed || examination.state == Condition::failed;
        return Json{{key, examination.subject},
                    {"result", condition_name(examination.state)},
                    {"detail", examination.detail}};
    };
    Json document = {{"schema", 1}, {"installation", Json::array()}, {"profiles", Json::array()}};
    std::vector<Strings> tests{{"TEST", "RESULT", "DETAIL"}};
    for (const Examination& test : installation) {
        document["installation"].push_back(as_object(test, "test"));
        tests.push_back({test.subject, condition_name(test.state), printable(test.detail)});
    }
    std::vector<Strings> rows{{"PROFILE", "PARTITION", "NODES", "RESULT", "DETAIL"}};
    for (const auto& [partition, nodes, result] : profiles) {
        document["profiles"].push_back(as_object(result, "profile"));
        document["profiles"].back().update({{"partition", partition}, {"nodes", nodes}});
        rows.push_back({result.subject, partition.empty() ? "-" : printable(partition), printable(nodes),
                        condition_name(result.state), printable(result.detail)});
    }
    std::stable_sort(rows.begin() + 1, rows.end(),
                     [](const Strings& one, const Strings& other) { return one[0] < other[0]; });
    print_output(as_json ? report::json_text(document)
                         : format_table(tests) + (profiles.empty() ? "" : '\n' + format_table(rows)));
    return failed ? exit_code::refused : exit_code::may_run;
}

int doctor(const Arguments& arguments) {
    Result<Request> request = make_request(arguments);
    if (!request) {
        return usage_error(request.error().message);
    }
    show_progress("Slurm and the plugin");
    const slurm::Controller controller(request->environment, Deadline::in(time_for_a_test));
    const auto settings = controller.settings();
    PluginSetup setup = examine_plugin(settings, slurm::find_slurm_conf(request->environment),
                                       controller.ask({"srun", "--help"}));
    std::vector<Examination> tests = setup.results;
    if (!settings) {
        tests.insert(tests.begin(), {"slurmctld", Condition::failed, settings.error().message});
    }
    request->config = arguments.has("config") || setup.config.empty() ? request->config : setup.config;
    Context context(*request);
    tests.push_back(examine_site(context));

    show_progress("the files' owners");
    setup.files.insert(setup.files.end(),
                       {join_path(installation_prefix(), "bin/torch-env"), shared_file(""),
                        profile::site_file(request->config), context.site ? context.site->node_facts : ""});
    tests.push_back(examine_ownership(setup.files, settings ? slurm::option_of(*settings, "SlurmUser") : ""));
    std::vector<ProfileResult> profiles;
    if (context.site) {
        show_progress("the module system and the node facts");
        tests.push_back(examine_modules(context));
        facts::Store store(context.site->node_facts);
        NodesByKind usable;
        tests.push_back(examine_facts(*context.site, controller, store, usable));
        for (const auto& [key, nodes] : usable) {
            examine_profiles(*request, &*store.kind(key.second), {key.first, slurm::compress_hosts(nodes)},
                             profiles);
        }
        if (usable.empty()) {
            examine_profiles(*request, nullptr, {"", request->task.node}, profiles);
        }
        for (const std::string& name : context.offered_profiles()) {
            if (std::ranges::none_of(
                    profiles, [&name](const ProfileResult& row) { return row.result.subject == name; })) {
                profiles.push_back(
                    {"",
                     "-",
                     {name, Condition::not_checked, "no node with facts has its kind of accelerator"}});
            }
        }
    }
    return print_results(tests, profiles, arguments.has("json"));
}

}  // namespace

Subcommand doctor_command() {
    return {"doctor", "Test the installation, and every profile on every kind of node",
            shared_options({"config", "json"}), "", doctor};
}

}  // namespace torch_env::cli
