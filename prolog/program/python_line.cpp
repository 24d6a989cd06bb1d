#include "program/python_line.hpp"

#include <algorithm>
#include <array>

#include "core/files.hpp"

namespace torch_env::program {
namespace {

using Word = Strings::const_iterator;

struct LauncherSyntax {
    std::string_view name;
    std::string_view script;
    std::string_view subcommand;
    std::string_view modules;   // the first is the one to recommend
    std::string_view switches;  // the options that take no value
    std::string_view workers;
    std::string_view port;
};

constexpr std::string_view accelerate_switches =
    "cpu debug downcast-bf16 dynamo-use-dynamic dynamo-use-fullgraph enable-cpu-affinity m module multi-gpu "
    "no-python q quiet same-network tpu use-deepspeed use-fsdp use-megatron-lm use-parallelism-config";

constexpr std::array launchers{
    LauncherSyntax{"torchrun", "torchrun", "", "torch.distributed.run torch.distributed.launch",
                   "m module no-python run-path standalone use-env virtual-local-rank", "nproc-per-node",
                   "master-port"},
    LauncherSyntax{"deepspeed", "deepspeed", "", "deepspeed.launcher.runner",
                   "bind-cores-to-rank elastic-training force-multi module no-local-rank no-python no-ssh "
                   "no-ssh-check q quiet save-pid",
                   "num-gpus", "master-port"},
    LauncherSyntax{"accelerate", "accelerate-launch", "", "accelerate.commands.launch", accelerate_switches,
                   "", "main-process-port"},
    LauncherSyntax{"accelerate", "accelerate", "launch", "accelerate.commands.accelerate_cli",
                   accelerate_switches, "", "main-process-port"},
};

// Reads one word of short options, such as -uWignore. Returns whether it named the target.
bool read_short_options(Word& word, Word end, Program& program) {
    const std::string& letters = *word++;
    for (std::size_t i = 1; i < letters.size(); ++i) {
        const char letter = letters[i];
        if (contains("hV?", std::string(1, letter))) {
            program.target = {Target::Type::nothing};
            return true;
        }
        if (!contains("cmWX", std::string(1, letter))) {
            program.flags.push_back(fmt::format("-{}", letter));
            continue;
        }
        const std::string value = i + 1 < letters.size() ? letters.substr(i + 1) : word != end ? *word++ : "";
        if (letter == 'c' || letter == 'm') {
            program.target = {letter == 'c' ? Target::Type::code : Target::Type::module, value, {word, end}};
            return true;
        }
        if (!value.empty()) {
            program.flags.push_back(fmt::format("-{}{}", letter, value));
        }
        break;
    }
    return false;
}

// argparse accepts any unambiguous beginning of a long option.
std::string full_name(const std::string& name, const Strings& known) {
    const auto begins = [&name](const std::string& option) { return option.starts_with(name); };
    return name.size() > 3 && std::ranges::count_if(known, begins) == 1 ? *std::ranges::find_if(known, begins)
                                                                        : name;
}

// Returns the first word that is not an option.
Word read_launcher_options(Word word, Word end, const LauncherSyntax& syntax, Launcher& launcher) {
    const Strings switches = split(syntax.switches, ' ');
    const Strings known = split(fmt::format("{} {} {}", syntax.switches, syntax.workers, syntax.port), ' ');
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
        if (equals == std::string::npos && !contains(switches, name) && word != end &&
            !word->ends_with(".py") && (!word->starts_with('-') || parse_integer(*word))) {
            value = *word++;
        }
    }
    return word;
}

// torchrun takes the default of each option from a variable: PET_NPROC_PER_NODE.
void add_torchrun_defaults(const Environment& environment, Launcher& launcher) {
    constexpr std::string_view prefix = "PET_";
    for (const auto& [name, value] : environment.variables()) {
        if (name.starts_with(prefix)) {
            launcher.options.emplace(replace_all(to_lower(name.substr(prefix.size())), "_", "-"), value);
        }
    }
}

Launcher read_launcher(const LauncherSyntax& syntax, Word first, Word end, const Environment& environment) {
    Launcher launcher{std::string(syntax.name), split(syntax.modules, ' ').front()};
    const auto script = read_launcher_options(first, end, syntax, launcher);
    if (syntax.name == "torchrun") {
        add_torchrun_defaults(environment, launcher);
    }
    const auto has = [&launcher](const char* name) { return launcher.options.contains(name); };
    const auto value = [&launcher](std::string_view name) {
        const auto found = launcher.options.find(std::string(name));
        return found == launcher.options.end() ? "" : found->second;
    };

    launcher.workers_per_node = parse_integer(value(syntax.workers));
    const std::optional<long> processes = parse_integer(value("num-processes"));
    const std::optional<long> machines = has("num-machines") ? parse_integer(value("num-machines")) : 1;
    if (processes && machines && *machines > 0) {
        launcher.workers_per_node = *processes / *machines;
    }
    const std::string endpoint = value("rdzv-endpoint");
    const std::size_t colon = endpoint.rfind(':');
    launcher.port =
        parse_integer(colon == std::string::npos ? value(syntax.port) : endpoint.substr(colon + 1));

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

bool is_python_name(std::string_view name) {
    for (const std::string_view stem : {"python", "pypy", "platform-python"}) {
        if (name.starts_with(stem)) {
            return name.find_first_not_of("0123456789.dmt", stem.size()) == std::string_view::npos;
        }
    }
    return false;
}

void read_python_arguments(const Strings& arguments, Program& program) {
    auto word = arguments.begin();
    const auto end = arguments.end();
    bool has_target = false;
    while (!has_target && word != end && word->starts_with('-') && *word != "-" && *word != "--") {
        if (!word->starts_with("--")) {
            has_target = read_short_options(word, end, program);
        } else if (*word == "--check-hash-based-pycs") {
            word += std::min<std::ptrdiff_t>(2, end - word);
        } else if (word->starts_with("--help") || *word == "--version") {
            has_target = true;
        } else {
            program.flags.push_back(*word++);
        }
    }
    program.interactive = contains(program.flags, "-i");
    if (has_target) {
        return;
    }
    word += word != end && *word == "--" ? 1 : 0;
    if (word == end) {
        program.target = {Target::Type::standard_input};
        program.interactive = true;
    } else {
        program.target = {
            *word == "-" ? Target::Type::standard_input : Target::Type::script, *word, {word + 1, end}};
    }
}

std::optional<Launcher> find_launcher(const Target& target, const Environment& environment) {
    const Strings& words = target.arguments;
    for (const LauncherSyntax& syntax : launchers) {
        const bool is_named = target.type == Target::Type::module
                                  ? contains(split(syntax.modules, ' '), target.text)
                                  : target.type == Target::Type::script && tool_name(target) == syntax.script;
        if (is_named && syntax.subcommand.empty()) {
            return read_launcher(syntax, words.begin(), words.end(), environment);
        }
        if (is_named && !words.empty() && words.front() == syntax.subcommand) {
            return read_launcher(syntax, words.begin() + 1, words.end(), environment);
        }
    }
    return std::nullopt;
}

std::string tool_name(const Target& target) {
    if (target.type == Target::Type::module) {
        return target.text.substr(0, target.text.find('.'));
    }
    return target.type == Target::Type::script ? file_name(target.text) : "";
}

}  // namespace torch_env::program
