// The launchers. All that differs between them is in this table, from which the build also makes their shims.
#include <algorithm>
#include <array>

#include "program/python_line.hpp"

namespace torch_env::program {
namespace {

constexpr std::string_view accelerate_switches =
    "cpu debug downcast-bf16 dynamo-use-dynamic dynamo-use-fullgraph enable-cpu-affinity m module multi-gpu "
    "no-python q quiet same-network tpu use-deepspeed use-fsdp use-megatron-lm use-parallelism-config";

constexpr std::array launchers{
    LauncherKind{.name = "torchrun",
                 .script = "torchrun",
                 .modules = "torch.distributed.run torch.distributed.launch",
                 .switches = "m module no-python run-path standalone use-env virtual-local-rank",
                 .workers_option = "nproc-per-node",
                 .port_option = "master-port",
                 .variable_prefix = "PET_",
                 .default_port = 29500},
    LauncherKind{.name = "deepspeed",
                 .script = "deepspeed",
                 .modules = "deepspeed.launcher.runner",
                 .switches =
                     "bind-cores-to-rank elastic-training force-multi module no-local-rank no-python no-ssh "
                     "no-ssh-check q quiet save-pid",
                 .workers_option = "num-gpus",
                 .port_option = "master-port",
                 .extends_python_path = true},
    LauncherKind{.name = "accelerate",
                 .script = "accelerate-launch",
                 .modules = "accelerate.commands.launch",
                 .switches = accelerate_switches,
                 .port_option = "main-process-port",
                 .extends_python_path = true},
    LauncherKind{.name = "accelerate",
                 .script = "accelerate",
                 .subcommand = "launch",
                 .modules = "accelerate.commands.accelerate_cli",
                 .switches = accelerate_switches,
                 .port_option = "main-process-port",
                 .extends_python_path = true},
};

// argparse accepts any unambiguous beginning of a long option.
std::string full_name(const std::string& name, const Strings& known) {
    const auto begins = [&name](const std::string& option) { return option.starts_with(name); };
    return name.size() > 3 && std::ranges::count_if(known, begins) == 1 ? *std::ranges::find_if(known, begins)
                                                                        : name;
}

// Returns the first word that is not an option.
Word read_launcher_options(Word word, Word end, Launcher& launcher) {
    const Strings known =
        split(fmt::format("{} {} {}", launcher.switches, launcher.workers_option, launcher.port_option), ' ');
    while (word != end && word->starts_with('-')) {
        const std::size_t start = word->find_first_not_of('-');
        if (start == std::string::npos) {
            return std::next(word);
        }
        const std::size_t equals = word->find('=');
        const std::string name = full_name(replace_all(word->substr(start, equals - start), "_", "-"), known);
        std::string& value = launcher.options[name];
        value = equals == std::string::npos ? "" : word->substr(equals + 1);
        ++word;
        // A switch that is new to us must not swallow the script.
        if (equals == std::string::npos && !is_one_of(name, launcher.switches) && word != end &&
            !word->ends_with(".py") && (!word->starts_with('-') || parse_integer(*word))) {
            value = *word++;
        }
    }
    return word;
}

Launcher read_launcher(const LauncherKind& kind, Word first, Word end, const Environment& environment) {
    Launcher launcher{kind, split(kind.modules, ' ').front()};
    const auto script = read_launcher_options(first, end, launcher);
    for (const auto& [name, value] : environment.variables()) {
        if (const std::string_view prefix = kind.variable_prefix;
            !prefix.empty() && name.starts_with(prefix)) {
            launcher.options.emplace(replace_all(to_lower(name.substr(prefix.size())), "_", "-"), value);
        }
    }
    const auto has = [&launcher](const char* name) { return launcher.options.contains(name); };
    const auto value = [&launcher](std::string_view name) {
        const auto found = launcher.options.find(std::string(name));
        return found == launcher.options.end() ? "" : found->second;
    };

    launcher.workers_per_node = parse_integer(value(kind.workers_option));
    const std::optional<long> processes = parse_integer(value("num-processes"));
    const std::optional<long> machines = has("num-machines") ? parse_integer(value("num-machines")) : 1;
    if (processes && machines && *machines > 0) {
        launcher.workers_per_node = *processes / *machines;
    }
    const std::string endpoint = value("rdzv-endpoint");
    const std::size_t colon = endpoint.rfind(':');
    launcher.port =
        parse_integer(colon == std::string::npos ? value(kind.port_option) : endpoint.substr(colon + 1));

    const bool is_module = has("m") || has("module");
    const bool is_plain = !has("no-python") && !has("run-path") && !has("h") && !has("help") &&
                          !has("venv-script") && !environment.has("PYTHON_EXEC");
    if (script != end && is_plain && (is_module || script->ends_with(".py"))) {
        launcher.worker = {
            is_module ? Target::Type::module : Target::Type::script, *script, {script + 1, end}};
    }
    return launcher;
}

}  // namespace

Strings launcher_scripts() {
    Strings scripts;
    for (const LauncherKind& kind : launchers) {
        scripts.emplace_back(kind.script);
    }
    return scripts;
}

std::optional<Launcher> find_launcher(const Target& target, const Environment& environment) {
    const Strings& words = target.arguments;
    for (const LauncherKind& kind : launchers) {
        const bool is_named = target.type == Target::Type::module ? is_one_of(target.text, kind.modules)
                                                                  : tool_name(target) == kind.script;
        if (is_named && (kind.subcommand.empty() || (!words.empty() && words.front() == kind.subcommand))) {
            return read_launcher(kind, words.begin() + (kind.subcommand.empty() ? 0 : 1), words.end(),
                                 environment);
        }
    }
    return std::nullopt;
}

}  // namespace torch_env::program
