#include "devices/preflight.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/wire.hpp"
#include "devices/hooks.hpp"
#include "devices/preflight_findings.hpp"
#include "devices/preflight_record.hpp"
#include "job/cpu_step.hpp"
#include "program/trial.hpp"
#include "slurm/host_list.hpp"
#include "slurm/rendezvous.hpp"

namespace torch_env::devices {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankReport, rank, node, device, interface, lacks_interface, stage, error,
                                   died, seconds, slowest_device)

namespace {

constexpr const char* gloo_interface = "GLOO_SOCKET_IFNAME";

bool finds_torch(const Job& job) {
    const program::Interpreter* const python = job.own_interpreter();
    return python != nullptr && python->torch && !python->script.manages_packages;
}

Findings no_preflight(const std::string& why) {
    return {.not_checked = {{dist_preflight, why, false}}};
}

bool is_step(const Job& job) {
    return job.request.task.step == slurm::Step::srun;
}

Strings nodes_of_step(const Job& job) {
    return is_step(job) ? slurm::expand_hosts(job.request.environment.get("SLURM_STEP_NODELIST"))
                        : Strings{job.request.task.node};
}

// Null for a task that has no accelerator.
const TaskHooks* vendor_hooks(const Job& job, const PreflightTask& task) {
    const TaskHooks* const hooks = node::vendor_of(job.stack()).hooks;
    return hooks == nullptr || hooks->torch_device.empty() || task.devices.empty() || is_meant_for_cpu(job)
               ? nullptr
               : hooks;
}

// Torch's name and ours for each, the task's own first. A task that is alone on its node may use them all.
Json devices_to_try(const Job& job, const PreflightTask& task) {
    const TaskHooks* const hooks = vendor_hooks(job, task);
    if (hooks == nullptr) {
        return Json::array({Json::array({"cpu", "cpu"})});
    }
    Json devices = Json::array();
    const std::size_t count = job.request.task.local_tasks == 1 ? task.devices.size() : 1;
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t index = (task.own_device + i) % task.devices.size();
        devices.push_back(
            Json::array({fmt::format("{}:{}", hooks->torch_device, index), task.devices[index]}));
    }
    return devices;
}

Json plan_of(const Job& job, const PreflightTask& placed, bool remembers) {
    const slurm::Task& task = job.request.task;
    const Environment& environment = job.request.environment;
    const TaskHooks* const hooks = vendor_hooks(job, placed);
    const slurm::Rendezvous meeting =
        slurm::rendezvous_of_preflight(environment, task.tasks == 1 ? getpid() : 0);
    // The verdict must still be told after it.
    const auto left = std::chrono::floor<std::chrono::seconds>(job.request.deadline.left()).count() - 3;
    return {{"name", fmt::format("torch-env {}.{}", task.job_id, environment.get("SLURM_STEP_ID"))},
            {"address",
             task.nodes == 1
                 ? "localhost"
                 : profile::master_address(job.lua(), meeting.node, task.partition).value_or(meeting.node)},
            {"port", meeting.port},
            {"is_first", task.node_rank == 0 && task.local_rank == 0},
            {"rank", task.rank},
            {"ranks", task.tasks},
            {"node", task.node},
            {"devices", devices_to_try(job, placed)},
            {"backend", hooks == nullptr ? "gloo" : hooks->collectives},
            {"interface_variable", hooks == nullptr ? gloo_interface : hooks->interface_variable},
            {"seconds", std::min(job.request.preflight.count(), left)},
            {"seconds_left", left},
            {"remembers", remembers}};
}

program::StepResult take_part(const Job& job, const Json& python, const PreflightTask& task,
                              const Json& plan) {
    program::Program program{.kind = program::Kind::python};
    python.at("executable").get_to(program.interpreter);
    python.at("flags").get_to(program.flags);
    python.at("directory").get_to(program.directory);
    program::Interpreter interpreter;
    python.at("path").get_to(interpreter.path);
    python.at("script_folder").get_to(interpreter.script_folder);
    interpreter.torch = program::Package{"torch", python.at("torch")};
    Environment environment = task.environment;
    environment.apply(wire::to_patch(python.at("changes")));

    // Such as torch_npu, which gives torch its device.
    const std::string_view companion =
        vendor_hooks(job, task) == nullptr ? "" : toolkit_of(job.stack()).companion;
    const auto step = program::Step::preflight(dump_json(plan), replace_all(companion, "-", "_"));
    return program::Trial(program, interpreter, environment, {step}, job.request.deadline).result(step);
}

// This rank never got as far as the others.
Findings failed_alone(const slurm::Task& task, const program::StepResult& result) {
    if (result.outcome == program::StepResult::Outcome::in_doubt || !result.failed()) {
        return no_preflight(result.doubt);
    }
    return {{{dist_preflight,
              Basis::policy,
              fmt::format("rank {} on {} could not start PyTorch", task.rank, task.node),
              {{"python_says", result.errors.front()}},
              {avoid_nodes({task.node}, "if it works on other nodes")},
              Culprit::node}}};
}

// No refusal: if the first task is there and has missed this rank, it ends the step.
Finding unreachable(const Job& job, const Json& plan, const std::string& error) {
    const slurm::Task& task = job.request.task;
    const std::string first = slurm::first_host(job.request.environment.get("SLURM_STEP_NODELIST"));
    return {dist_preflight,
            Basis::suspicion,
            fmt::format("rank {} on {} got no answer from the step's first task, on {}", task.rank, task.node,
                        first),
            {{"address",
              fmt::format("{}:{}", plan.at("address").get<std::string>(), plan.at("port").get<long>())},
             {"error", error}},
            {avoid_nodes({first}, "unless its own report says otherwise")},
            Culprit::node};
}

PreflightOutcome outcome_of(const Job& job, const Json& plan, const Json& answer) {
    PreflightOutcome outcome{
        .backend = answer.at("backend"), .ranks = job.request.task.tasks, .seconds = plan.at("seconds")};
    answer.at("reports").get_to(outcome.reports);
    outcome.interface_variable =
        outcome.backend == "gloo" ? gloo_interface : plan.at("interface_variable").get<std::string>();
    outcome.may_set_interface = TaskSurvey{job}.may_set_variable(outcome.interface_variable);
    const auto has_launcher = [](const Job& one) { return one.program.launcher.has_value(); };
    outcome.has_launcher = has_launcher(job) || std::ranges::any_of(job.commands, has_launcher);
    for (const std::string& node : nodes_of_step(job)) {
        outcome.tasks_on_nodes.emplace_back(
            node, slurm::count_on_node(job.request.environment.get("SLURM_STEP_TASKS_PER_NODE"),
                                       static_cast<int>(outcome.tasks_on_nodes.size())));
    }
    return outcome;
}

Findings try_with(const Job& job, const Json& python, const PreflightTask& placed) {
    const slurm::Task& task = job.request.task;
    const Environment& environment = job.request.environment;
    // Neither a step on CPUs nor a lone task stands for a later one that has more.
    const bool on_cpus = is_meant_for_cpu(job) || job.stack() == Stack::cpu;
    const PreflightRecord record(
        task, environment, fmt::format("{} {} {}", join(nodes_of_step(job), ","), on_cpus, task.tasks == 1));
    if (record.is_kept()) {
        return {};
    }
    const Json plan = plan_of(job, placed, record.can_be_kept());
    if (plan.at("seconds") < 1) {
        return no_preflight("the plugin's deadline= has left no time for it");
    }
    const program::StepResult result = take_part(job, python, placed, plan);
    const Json answer = parse_json(result.answer);
    if (!answer.is_object()) {
        return failed_alone(task, result);
    }
    if (answer.contains("impossible")) {
        return no_preflight(answer["impossible"]);
    }
    // If another step has passed on these nodes meanwhile, some of this one's tasks may have left it out.
    if (answer.contains("unreachable")) {
        return record.is_kept() ? Findings{} : Findings{{unreachable(job, plan, answer["unreachable"])}};
    }
    const PreflightOutcome outcome = outcome_of(job, plan, answer);
    if (answer.at("passed") != true) {
        return outcome.lacks_ranks() && record.is_kept() ? Findings{}
                                                         : Findings{{preflight_failure(outcome)}};
    }
    // By all nodes or by none, since a later step needs all of its tasks to take part.
    if (answer.at("all_remember") == true && task.local_rank == 0) {
        record.keep();
    }
    return plan.at("is_first") == true ? preflight_success(outcome) : Findings{};
}

}  // namespace

bool wants_preflight(const Job& job) {
    const Policy policy = job.policy();
    return job.request.preflight.count() > 0 && job.usable && policy.mode != Mode::off &&
           !policy.interactive && !policy.skips_check(dist_preflight.id);
}

Json preflight_python(const Job& job) {
    // A step has a preflight of its own.
    const auto command = std::ranges::find_if(
        job.commands, [](const Job& each) { return finds_torch(each) && !each.line.through_srun; });
    const Job& chosen = command == job.commands.end() ? job : *command;
    // A step's script is not judged, so none of its commands is known.
    const bool is_guess = is_step(job) && chosen.own_interpreter() == nullptr;
    if (!chosen.interpreter || !chosen.interpreter->torch || (!is_guess && !finds_torch(chosen))) {
        return {};
    }
    const program::Interpreter& python = *chosen.interpreter;
    return {{"executable", is_guess ? python.executable : chosen.program.interpreter},
            {"flags", chosen.program.flags},
            {"directory", is_guess ? job.request.directory : chosen.program.directory},
            {"path", python.path},
            {"script_folder", python.script_folder},
            {"torch", python.torch.value_or(program::Package{}).folder},
            {"changes",
             wire::from_patch(job.environment.changes_to(chosen.program.environment(chosen.environment)))},
            {"is_guess", is_guess}};
}

Findings run_preflight(const Job& job, const Json& python, const PreflightTask& task) {
    if (python.is_null() || (is_step(job) && job.request.environment.has("SLURM_HET_SIZE"))) {
        const bool speaks = job.request.task.step != slurm::Step::batch && job.request.task.node_rank == 0;
        return speaks ? no_preflight(python.is_null() ? "no PyTorch was found for this program"
                                                      : "the job is heterogeneous")
                      : Findings{};
    }
    Findings findings = try_with(job, python, task);
    for (Finding& finding : findings.found) {
        if (python.at("is_guess") == true && finding.is_grave()) {
            finding.cast_doubt("it was tried with the python on PATH, and the script may use another");
        }
    }
    return findings;
}

}  // namespace torch_env::devices
