// torch-env bind: the binding plan, or one of a launcher's workers bound by it.
#include <nlohmann/json.hpp>

#include "binding/map.hpp"
#include "cli/exec_command.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/printable.hpp"
#include "devices/devices.hpp"
#include "report/json.hpp"

namespace torch_env::cli {
namespace {

using Tasks = std::vector<binding::Task>;

constexpr long task_limit = 8192;

Result<int> number_from(const std::string& name, const std::string& text, long least, long most) {
    const auto number = parse_integer(trim(text));
    if (!number || *number < least || *number > most) {
        return failure(ErrorKind::invalid, "{} must be a number from {} to {}, not '{}'", name, least, most,
                       text);
    }
    return static_cast<int>(*number);
}

Result<node::CpuSet> cpus_to_share(const Arguments& arguments, const node::Topology& topology) {
    if (!arguments.has("cpus")) {
        const bool elsewhere =
            arguments.words.empty() && (arguments.has("topology") || arguments.has("sysroot"));
        return elsewhere ? topology.cpus() : node::current_cpus();
    }
    const auto cpus = topology.cpus_named(arguments.get("cpus"));
    return cpus ? cpus : failure(ErrorKind::invalid, "--cpus: {}", cpus.error().message);
}

Result<int> task_count(const Arguments& arguments, const Environment& environment, std::size_t devices) {
    if (arguments.has("tasks")) {
        return number_from("--tasks", arguments.get("tasks"), 1, task_limit);
    }
    if (arguments.words.empty()) {
        return std::max(static_cast<int>(devices), 1);
    }
    if (!environment.has("LOCAL_WORLD_SIZE")) {
        return failure(ErrorKind::missing, "bind needs --tasks, or LOCAL_WORLD_SIZE as torchrun sets it");
    }
    return number_from("LOCAL_WORLD_SIZE", environment.get("LOCAL_WORLD_SIZE"), 1, task_limit);
}

int start_worker(const Request& request, const Result<Tasks>& plan, int tasks) {
    const Environment& environment = request.environment;
    if (!environment.has("LOCAL_RANK")) {
        return usage_error(
            "bind needs LOCAL_RANK, as in: torchrun --no-python torch-env bind -- python train.py");
    }
    const auto rank = number_from("LOCAL_RANK", environment.get("LOCAL_RANK"), 0, tasks - 1);
    if (!rank) {
        return usage_error(rank.error().message);
    }
    // Unbound, the worker still runs.
    const auto bound =
        plan.and_then([&](const Tasks& planned) { return node::bind_to(planned[*rank].cpus); });
    if (!bound && (plan || *rank == 0)) {
        print_report(own_line("not bound: " + bound.error().message));
    }
    return exec_command(request, environment);
}

int bind(const Arguments& arguments, Request request) {
    Session session(request);
    const Job job(session, session.here, std::move(request));
    const Environment& environment = job.request.environment;
    const node::Source source = job.machine->source;
    const auto topology = node::load_topology(source);
    if (!topology && !arguments.words.empty() && !arguments.has("topology")) {
        print_report(own_line("not bound: " + topology.error().message));
        return exec_command(job.request, environment);
    }
    if (!topology) {
        return (arguments.has("topology") ? usage_error : our_failure)(topology.error().message);
    }
    const auto devices = devices::devices_in_sight(node::find_accelerators(*topology, source), environment);
    const auto cpus = cpus_to_share(arguments, *topology);
    const auto count = task_count(arguments, environment, devices.size());
    if (!cpus || !count) {
        return usage_error(cpus ? count.error().message : cpus.error().message);
    }
    const auto plan = binding::plan(*topology, binding::with_own_devices(Tasks(*count, {*cpus, devices})));
    if (!arguments.words.empty()) {
        return start_worker(job.request, plan, *count);
    }
    if (!plan) {
        return usage_error(plan.error().message);
    }
    print_output(arguments.has("json") ? report::json_text(binding::plan_json(*plan))
                                       : binding::draw_map(*topology, *plan));
    return exit_code::may_run;
}

}  // namespace

Subcommand bind_command() {
    const std::vector<Option> options = {
        {"tasks", "N", "how many tasks (default: LOCAL_WORLD_SIZE with a command, else one for each device)"},
        {"cpus", "LIST", "the CPUs to share out, such as 0-15,64-79 (default: ours)"}};
    return {"bind", "Show which cores each task would get, or bind a worker by its LOCAL_RANK and run it",
            shared_options({"config", "topology", "sysroot", "json"}, options), "COMMAND",
            with_request(bind)};
}

}  // namespace torch_env::cli
