// torch-env node: this node's facts, or its health for Prolog and HealthCheckProgram.
#include <nlohmann/json.hpp>

#include "admin/collect.hpp"
#include "admin/own_kind.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/printable.hpp"
#include "devices/whole_node.hpp"
#include "facts/description.hpp"
#include "facts/store.hpp"
#include "report/json.hpp"
#include "slurm/host_list.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::cli {
namespace {

Result<std::vector<slurm::Gres>> expected_gres(const Arguments& arguments, const Request& request) {
    if (arguments.has("gres")) {
        return slurm::parse_gres(arguments.get("gres"));
    }
    return slurm::configured_gres(slurm::find_slurm_conf(request.environment), request.task.node);
}

int check_health(const Arguments& arguments, const Job& job, const node::Accelerators& accelerators) {
    const Request& request = job.request;
    const Findings findings = devices::judge_node(
        {accelerators, expected_gres(arguments, request), request.environment.has("SLURMD_NODENAME")}, job);
    const Verdict verdict = decide(findings, job.policy());
    if (arguments.has("json")) {
        print_output(report::json_text(report::verdict_json(verdict)));
    } else if (!arguments.has("reason")) {
        report::Setting setting = command_setting(request);
        setting.subject = "a job";
        setting.skip_option.clear();
        print_report(report::full_report(verdict, setting));
    } else if (verdict.has(Severity::error)) {
        const Finding& first = verdict.findings.front().finding;
        print_output(own_line(fmt::format("{} [{}]", first.summary, first.id)));
    }
    return verdict.exit_code();
}

int show_facts(const Arguments& arguments, const Job& job, const node::Topology& topology,
               node::Accelerators accelerators) {
    const Result<void> learned = devices::learn_drivers(accelerators, job);
    if (!learned) {
        return our_failure(learned.error().message);
    }
    const std::string name = arguments.has("topology")  ? arguments.get("topology")
                             : arguments.has("sysroot") ? arguments.get("sysroot")
                                                        : job.request.task.node;
    if (!arguments.has("json") && !arguments.has("save")) {
        print_output(facts::node_text(name, topology, accelerators));
        return exit_code::may_run;
    }
    Json document = facts::node_json(name, topology, accelerators);
    // Saved hardware says nothing of its node's system.
    if (job.request.source.is_this_machine()) {
        document.update(admin::own_facts(job, accelerators, arguments.has("save")));
    }
    if (arguments.has("save")) {
        const Result<void> saved = facts::Store(job.site()->node_facts).save(name, document);
        return saved ? exit_code::may_run : our_failure(saved.error().message);
    }
    print_output(report::json_text(document));
    return exit_code::may_run;
}

int collect(const Job& job, const std::string& partition) {
    const auto say = [](const std::string& line) { print_report(printable(line) + '\n'); };
    const Result<admin::Collected> collected = admin::collect_facts(job, partition, say);
    if (!collected) {
        return (collected.error().kind == ErrorKind::missing ? usage_error
                                                             : our_failure)(collected.error().message);
    }
    print_output(collected->table);
    for (const auto& [reason, nodes] : collected->failures) {
        say(fmt::format("torch-env: no new facts of {}: {}", slurm::compress_hosts(nodes), reason));
    }
    return collected->saved > 0 ? exit_code::may_run : exit_code::our_failure;  // some nodes are always down
}

int describe_node(const Arguments& arguments, Request request) {
    for (const std::string option : {"gres", "reason", "skip"}) {
        if (arguments.has(option) && !arguments.has("check")) {
            return usage_error(fmt::format("--{} goes with --check", option));
        }
    }
    const bool keeps_facts = arguments.has("collect") || arguments.has("save");
    if (keeps_facts &&
        arguments.values.size() > 1 + arguments.values.count("config") +
                                      (arguments.has("collect") ? arguments.values.count("partition") : 0)) {
        return usage_error(arguments.has("collect") ? "--collect takes only --config and --partition"
                                                    : "--save takes only --config");
    }
    request.task.node = request.environment.find("SLURMD_NODENAME").value_or(request.task.node);
    Session session(request);
    const Job job(session, session.here, std::move(request));
    // Its mode, or the hardware that it names, might have cleared the node.
    if (!job.site()) {
        return our_failure(job.site().error().message);
    }
    if (keeps_facts && job.site()->node_facts.empty()) {
        return usage_error(fmt::format("{} names no node_facts folder", job.site()->file));
    }
    if (arguments.has("collect")) {
        return collect(job, arguments.get("partition"));
    }
    const node::Source source = job.machine->source;
    const auto topology = node::load_topology(source);
    if (!topology) {
        return (arguments.has("topology") ? usage_error : our_failure)(topology.error().message);
    }
    node::Accelerators accelerators = node::find_accelerators(*topology, source);
    if (arguments.has("check")) {
        return check_health(arguments, job, accelerators);
    }
    return show_facts(arguments, job, *topology, std::move(accelerators));
}

}  // namespace

Subcommand node_command() {
    const std::vector<Option> options = {
        {"check", "", "exit with 78 if the node is broken: for Prolog and HealthCheckProgram"},
        {"gres", "LIST", "what the node should have, such as gpu:4 (default: its Gres= in slurm.conf)"},
        {"reason", "", "print only a one-line reason to drain the node, if there is one"},
        {"save", "", "keep this node's facts in the site's node_facts folder"},
        {"collect", "", "do that for every node, through Slurm"},
        {"partition", "NAME", "with --collect: only that partition's nodes"}};
    return {"node", "Show this node's cores, accelerators and drivers, or check its health",
            shared_options({"skip", "config", "topology", "sysroot", "json"}, options), "",
            with_request(describe_node)};
}

}  // namespace torch_env::cli
