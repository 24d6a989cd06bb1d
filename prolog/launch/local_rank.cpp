// Whether the script takes its local rank in the way that its launcher gives it.
#include <algorithm>

#include "launch/launch.hpp"

namespace torch_env::launch {
namespace {

const Check dist_local_rank({
    .id = "dist.local-rank",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .text = R"(
The launcher and the script disagree on how a worker learns its local rank.

`python -m torch.distributed.launch` passes `--local-rank` from PyTorch 2.0 on, and `--local_rank` before; `deepspeed` passes `--local_rank`. argparse rejects the one that the script does not know. `torchrun` passes neither and sets `LOCAL_RANK`, so a script that knows only the option puts every worker on one device.)",
});

// The option that the launcher puts before the script's own. Empty if there is none.
std::string option_passed(const Launch& launch, const program::Launcher& launcher) {
    if (launcher.name == "deepspeed") {
        return launcher.options.contains("no-local-rank") ? "" : "--local_rank";
    }
    if (launch.job.program.target.text != "torch.distributed.launch" ||
        launcher.options.contains("use-env")) {
        return "";
    }
    const program::Distribution* const torch = launch.python.distribution("torch");
    return torch != nullptr && Version::of(torch->version) < Version{{2}} ? "--local_rank" : "--local-rank";
}

Findings find_wrong_local_rank(const Launch& launch) {
    const std::optional<program::Launcher>& launcher = launch.job.program.launcher;
    const Code& code = launch.code;
    if (!launcher || !launcher->worker || launcher->name == "accelerate" || !code.mentions("argparse")) {
        return {};
    }
    const std::string passed = option_passed(launch, *launcher);
    const std::string other = passed == "--local_rank" ? "--local-rank" : "--local_rank";
    const auto is_declared = [&code](const std::string& option) {
        return code.mentions(fmt::format("'{0}' \"{0}\"", option));
    };
    if (passed.empty()) {
        if (launcher->name != "torchrun" || !(launcher->workers_per_node > 1) || !is_declared(other) ||
            !code.mentions("set_device(args.local_rank) device_ids=[args.local_rank]") ||
            code.mentions("LOCAL_RANK SLURM_LOCALID get_rank() device_count()") ||
            !code.is_self_contained()) {
            return {};
        }
        return {{{dist_local_rank,
                  Basis::suspicion,
                  "the script takes its device from --local_rank, which torchrun does not pass",
                  {},
                  {{R"(args.local_rank = int(os.environ["LOCAL_RANK"]))", false,
                    "in the code, after parse_args()"}}}}};
    }
    if (is_declared(passed) || code.mentions("parse_known_args")) {
        return {};
    }
    // The code may work out an option's name, or respell its arguments.
    const auto is_computed = [](const Call& call) { return call.value("0").type != Argument::Type::text; };
    if (std::ranges::any_of(code.calls("add_argument"), is_computed) ||
        (code.mentions("sys.argv") && code.mentions(".replace( local-rank"))) {
        return {};
    }
    const std::vector<Call> parses = code.calls("parse_args");
    const auto parse = std::ranges::find_if(
        parses, [](const Call& call) { return call.is_expected() && call.arguments.empty(); });
    // Another package may add the option, or be the parser.
    const bool is_plain =
        code.mentions("ArgumentParser(") && !code.mentions("HfArgumentParser (argparse.ArgumentParser)");
    if (parse == parses.end() || !is_plain || (!is_declared(other) && !code.is_self_contained())) {
        return {};
    }
    return {{{dist_local_rank,
              proof_if(parse->is_certain() && is_declared(other) && !code.mentions("sys.argv")),
              fmt::format("the launcher passes {}, and the script {}", passed,
                          is_declared(other) ? "knows only " + other : "has no such option"),
              {parse->evidence()},
              {{R"(parser.add_argument("--local_rank", "--local-rank", type=int, default=0))", false,
                is_declared(other) ? "in the code, in place of the present line" : "in the code"}}}}};
}

const Inspection<Launch> of_local_rank(dist_local_rank, find_wrong_local_rank);

}  // namespace
}  // namespace torch_env::launch
