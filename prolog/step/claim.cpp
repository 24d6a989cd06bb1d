#include "step/claim.hpp"

#include <algorithm>
#include <thread>

#include "core/printable.hpp"
#include "slurm/controller.hpp"
#include "slurm/host_list.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::step {
namespace {

using namespace std::chrono_literals;

// The limit in minutes is the exit code times this, plus the node's place in the step: 13 years and more.
constexpr long minutes_per_code = 100'000;

struct StepRecord {
    Strings nodes;
    std::string claimant;  // empty: none
    int exit_code = 0;
};

// Of DAYS-HH:MM:SS.
long minutes_in(const std::string& limit) {
    const Strings parts = split(replace_all(limit, "-", ":"), ':');
    const auto part = [&parts](std::size_t index) { return parse_integer(parts[index]).value_or(0); };
    return parts.size() == 4 ? (part(0) * 24 + part(1)) * 60 + part(2) : 0;
}

std::optional<StepRecord> read_step(const slurm::Controller& controller, const Request& request,
                                    const std::string& step) {
    // One element of an array has the array's own id, which brings the steps of all.
    const std::string element = fmt::format("_{}.", request.environment.get("SLURM_ARRAY_TASK_ID"));
    for (const std::string& line : split_lines(
             controller.ask({"scontrol", "--all", "--oneliner", "show", "step", step}).value_or(""))) {
        const std::string id = slurm::field_of(line, "StepId");
        if (id.empty() || (contains(id, "_") && !contains(id, element))) {
            continue;
        }
        StepRecord record{slurm::expand_hosts(slurm::field_of(line, "NodeList"))};
        const long minutes = minutes_in(slurm::field_of(line, "TimeLimit"));
        const auto code = static_cast<int>(minutes / minutes_per_code);
        const auto place = static_cast<std::size_t>(minutes % minutes_per_code);
        if ((code == exit_code::refused || code == exit_code::our_failure) && place < record.nodes.size()) {
            record.claimant = record.nodes[place];
            record.exit_code = code;
        }
        return record;
    }
    return std::nullopt;
}

// Each component of a heterogeneous job has its own record of the step. srun sets only the older variable.
Strings in_each_component(const std::string& step, const Environment& environment) {
    Strings steps{step};
    for (int component = 0;; ++component) {
        const auto job = environment.find(fmt::format("SLURM_JOB_ID_PACK_GROUP_{}", component));
        if (!job) {
            return steps;
        }
        if (const std::string name = *job + step.substr(step.find('.')); name != step) {
            steps.push_back(name);
        }
    }
}

}  // namespace

// Fischer's lock: write if it is free, outwait those who also saw it free, and read who wrote last.
Claim claim_refusal(const Request& request, const std::string& step, int exit_code) {
    if (step.empty() || request.deadline.left() < 3s) {
        return Claim::unknown;
    }
    // When all nodes refuse, this leaves most of them one request to make.
    std::this_thread::sleep_for(request.task.node_rank == 0 ? 0ms : 300ms);
    const Deadline deadline = request.deadline.capped(request.deadline.left() / 2).capped(10s);
    const slurm::Controller controller(request.environment, deadline);
    const auto before = deadline.left();
    const auto settle = [&] {
        std::this_thread::sleep_for(std::min(200ms + (before - deadline.left()), 1000ms));
    };

    std::optional<StepRecord> record = read_step(controller, request, step);
    if (record && record->claimant.empty()) {
        const auto own = std::ranges::find(record->nodes, request.task.node);
        const long minutes = exit_code * minutes_per_code + (own - record->nodes.begin());
        if (own == record->nodes.end() ||
            !controller.ask({"scontrol", "update", "StepId=" + step, fmt::format("TimeLimit={}", minutes)})) {
            return Claim::unknown;
        }
        settle();
        record = read_step(controller, request, step);
    }
    if (!record || record->claimant.empty()) {
        return Claim::unknown;
    }
    if (record->claimant == request.task.node) {
        return Claim::won;
    }
    // Under --kill-on-bad-exit, our exit would end the winner before it has spoken.
    settle();
    return Claim::lost;
}

protocol::Answer ending_of(const Request& request, const std::string& step) {
    const slurm::Controller controller(request.environment, request.deadline);
    for (const std::string& part : in_each_component(step, request.environment)) {
        if (const auto record = read_step(controller, request, part); record && !record->claimant.empty()) {
            return {true, record->exit_code,
                    fmt::format("torch-env: step {} could not start on {}, so its other tasks were ended\n",
                                printable(step), printable(record->claimant))};
        }
    }
    return {true};
}

}  // namespace torch_env::step
