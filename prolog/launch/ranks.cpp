// A program that joins its process group itself, with no launcher.
#include <algorithm>

#include "launch/launch.hpp"

namespace torch_env::launch {
namespace {

constexpr std::string_view rank_variables =
    "RANK WORLD_SIZE MASTER_ADDR MASTER_PORT LOCAL_RANK LOCAL_WORLD_SIZE";

const Check dist_no_launcher({
    .id = "dist.no-launcher",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .lifted_by = rank_variables,
    .text = R"(
The program reads `RANK`, `LOCAL_RANK`, `WORLD_SIZE`, `MASTER_ADDR` or `MASTER_PORT`, itself or through `init_process_group()`, and nothing sets them. Slurm does not.

Start it with `torchrun`, or with `srun --torch-dist` and a task for each rank. Code that sets the variables itself, or reads them only under a condition, is not judged.)",
});

std::optional<Call> group_call(const Code& code) {
    std::vector<Call> calls = code.calls("init_process_group");
    std::erase_if(calls,
                  [](const Call& call) { return !call.name.starts_with("torch.") || !call.is_expected(); });
    if (calls.size() != 1 || calls.front().argument("store", 5)) {
        return std::nullopt;
    }
    const std::optional<Argument> backend = calls.front().argument("backend", 0);
    return backend && backend->text == "mpi" ? std::nullopt : std::optional(calls.front());
}

bool reads_environment(const Call& call) {
    const std::optional<Argument> method = call.argument("init_method", 1);
    return !method || method->text == "env://";
}

// What the program has by the time of the call. Empty if that is not known, or differs between tasks.
std::optional<std::string> setting_of(const Launch& launch, const Layout& layout,
                                      const std::string& variable) {
    const std::vector<Call> own = launch.code.settings(variable);
    if (own.empty()) {
        return layout.value_of(variable);
    }
    const Argument value = own.front().value("0");
    const bool is_plain = own.size() == 1 && own.front().name == variable && own.front().is_certain() &&
                          value.is_text() && value.is_literal;
    return is_plain ? std::optional(value.text) : std::nullopt;
}

std::optional<long> number_of(const Launch& launch, const Layout& layout,
                              const std::optional<Argument>& argument, const char* otherwise) {
    if (argument && argument->type != Argument::Type::variable) {
        return argument->is_literal ? argument->number() : std::nullopt;
    }
    const std::string name = argument ? argument->text : otherwise;
    // Slurm's own differ from task to task.
    return name.starts_with("SLURM") && layout.in_step
               ? std::nullopt
               : parse_integer(setting_of(launch, layout, name).value_or(""));
}

Findings find_no_launcher(const Launch& launch) {
    const Code& code = launch.code;
    Strings absent = split(rank_variables, ' ');
    std::erase_if(absent,
                  [&launch](const std::string& name) { return !launch.environment.get(name).empty(); });
    if (!launch.layout || launch.job.program.launcher || absent.empty() ||
        (!code.mentions("init_process_group") && !code.mentions(join(absent, " ")))) {
        return {};
    }
    std::vector<std::pair<std::string, Call>> reads;
    for (const Call& read : code.mentions(join(absent, " ")) ? code.calls("environ") : std::vector<Call>{}) {
        reads.emplace_back(read.value("0").text, read);
    }
    const bool lacks_basics = absent.front() != "LOCAL_RANK" && absent.front() != "LOCAL_WORLD_SIZE";
    if (const auto call = lacks_basics ? group_call(code) : std::nullopt; call && reads_environment(*call)) {
        for (const char* name :
             {call->argument("rank", 4) ? "" : "RANK", call->argument("world_size", 3) ? "" : "WORLD_SIZE",
              "MASTER_ADDR", "MASTER_PORT"}) {
            reads.emplace_back(name, *call);
        }
    }
    // Another package may set them: an address quietly, and the ranks when it is asked to.
    const bool is_alone = code.is_self_contained();
    const auto fault = std::ranges::find_if(reads, [&](const auto& read) {
        return contains(absent, read.first) && read.second.is_expected() && !code.may_set(read.first) &&
               ((is_alone && read.second.is_certain()) ||
                (!code.mentions("spawn Process( slurm Slurm SLURM submitit idr_torch deepspeed ightning ray. "
                                "mpi _launch") &&
                 (is_alone || !read.first.starts_with("MASTER"))));
    });
    if (fault == reads.end()) {
        return {};
    }
    const Layout& layout = *launch.layout;
    const Fix by_us{"srun --torch-dist python ...", false, "with a task for each rank"};
    const Fix by_torchrun{
        fmt::format("torchrun --standalone --nproc_per_node={} ...", layout.gpus.value_or(1)), false,
        launch.job.program.flags.empty() ? "in place of python" : "in place of python and its options"};
    return {
        {{dist_no_launcher,
          proof_if(is_alone && fault->second.is_certain()),
          fmt::format("{} needs {}, and no launcher sets it",
                      fault->second.name == "os.environ" ? "the program" : "init_process_group()",
                      fault->first),
          {fault->second.evidence(), {"started", layout.text()}},
          layout.in_step || layout.job_nodes > 1 ? std::vector{by_us} : std::vector{by_torchrun, by_us}}}};
}

const Inspection<Launch> of_no_launcher(dist_no_launcher, find_no_launcher);

}  // namespace

std::optional<Meeting> meeting_of_ranks(const Launch& launch, const Layout& layout) {
    const Code& code = launch.code;
    const bool has_literal = layout.value_of("RANK") || layout.value_of("WORLD_SIZE") ||
                             layout.value_of("MASTER_ADDR") ||
                             code.mentions("MASTER_ADDR tcp:// world_size= world_size,");
    const std::optional<Call> call = has_literal ? group_call(code) : std::nullopt;
    if (!call) {
        return std::nullopt;
    }
    Meeting meeting{.who = "init_process_group()",
                    .is_of_launchers = false,
                    .may_be_joined = true,
                    .is_certain = call->is_certain() && code.is_self_contained(),
                    .evidence = {call->evidence()}};
    const std::string method = call->value("init_method", 1).text;
    if (reads_environment(*call)) {
        meeting.address = setting_of(launch, layout, "MASTER_ADDR");
    } else if (method.starts_with("tcp://")) {
        meeting.address = method.substr(6, method.rfind(':') - 6);
    }
    // Its ranks are then not Slurm's tasks.
    if (code.mentions("spawn Process( subprocess os.fork os.system") ||
        launch.environment.has("TORCHELASTIC_RUN_ID")) {
        meeting.address.reset();
        return meeting;
    }
    meeting.least = meeting.most = number_of(launch, layout, call->argument("world_size", 3), "WORLD_SIZE");
    meeting.size_setting = fmt::format("a world size of {}", meeting.least.value_or(0));
    if (const std::optional<long> rank = number_of(launch, layout, call->argument("rank", 4), "RANK");
        rank >= 0) {
        meeting.same_rank = fmt::format("each has rank {}", rank.value_or(0));
    }
    return meeting;
}

}  // namespace torch_env::launch
