#include "options.hpp"

#include <array>
#include <cstdlib>

#include "core/verdict.hpp"

namespace torch_env::spank {
namespace {

struct Option {
    const char* name;
    const char* argument;  // null for a switch
    const char* help;
};

constexpr std::array<Option, 5> our_options = {{
    {"torch-env", "NAME",
     "load the modules for a PyTorch profile (cu121, rocm6.2, cann8.0.rc1, cpu, auto, none; "
     "see `torch-env list`) and refuse the job if it cannot work"},
    {"torch-check", "enforce|warn|off", "refuse a job that cannot work, only report, or check nothing"},
    {"torch-skip", "LIST", "leave out these checks, by id or by group (see `torch-env explain`)"},
    {"torch-bind", "auto|off", "bind each task to cores near its accelerator"},
    {"torch-dist", nullptr, "set MASTER_ADDR, RANK and the other variables of torch.distributed"},
}};

protocol::Options& given() {
    static protocol::Options values;
    return values;
}

// Values are checked later, all at once: this runs once per source, and on the node as root.
int remember(int index, const char* value, int /*remote*/) noexcept {
    const Option& option = our_options.at(static_cast<std::size_t>(index));
    given()[option.name] = option.argument == nullptr || value == nullptr ? "" : value;
    return 0;
}

// The name under which sbatch and salloc leave an option for the commands inside the job.
std::string inherited_variable(std::string_view option) {
    return "SLURM_SPANK__SLURM_SPANK_OPTION_torch_env_" + replace_all(option, "-", "_");
}

}  // namespace

Settings read_settings(int count, char** arguments) {
    Settings settings;
    for (int i = 0; i < count; ++i) {
        const std::string_view argument = trim(arguments[i]);
        const std::string key = to_lower(argument.substr(0, argument.find('=')));
        const std::string_view value = argument.substr(std::min(key.size() + 1, argument.size()));
        const long seconds = parse_integer(value).value_or(0);
        if (key == "config" && value.starts_with('/')) {
            settings.config = value;
        } else if (key == "mode") {
            // A slip of the pen must not start the refusals.
            settings.mode = parse_mode(value) ? value : "warn";
            if (!parse_mode(value)) {
                settings.rejected.emplace_back(argument);
            }
        } else if (key == "deadline" && seconds > 0 && seconds <= protocol::longest_deadline) {
            settings.deadline = std::chrono::seconds(seconds);
        } else if (!argument.empty()) {
            settings.rejected.emplace_back(argument);
        }
    }
    return settings;
}

void register_options(spank_t handle) {
    int index = 0;
    for (const Option& option : our_options) {
        spank_option described{const_cast<char*>(option.name),
                               const_cast<char*>(option.argument),
                               const_cast<char*>(option.help),
                               option.argument == nullptr ? 0 : 1,
                               index++,
                               remember};
        spank_option_register(handle, &described);
    }
}

const protocol::Options& given_options() {
    return given();
}

protocol::Options step_options(const Environment& environment) {
    protocol::Options all = given();
    for (const Option& option : our_options) {
        if (const auto inherited = environment.find(inherited_variable(option.name))) {
            all.emplace(option.name, *inherited);
        }
    }
    return all;
}

Patch inheritance(const protocol::Options& chosen) {
    Patch patch;
    for (const auto& [name, value] : chosen) {
        patch[inherited_variable(name)] = value;
    }
    return patch;
}

void forget_inherited_options() {
    for (const Option& option : our_options) {
        unsetenv(inherited_variable(option.name).c_str());
    }
}

void forget_inherited_threads() {
    const Environment environment = Environment::of_this_process();
    if (const auto ours = environment.find(protocol::own_threads_variable);
        ours && ours == environment.find("OMP_NUM_THREADS")) {
        unsetenv("OMP_NUM_THREADS");
    }
    unsetenv(protocol::own_threads_variable);
}

bool enforces(const protocol::Options& chosen, const Settings& settings) {
    const auto check = chosen.find("torch-check");
    return parse_mode(trim(check != chosen.end() ? check->second : settings.mode)).value_or(Mode::enforce) ==
           Mode::enforce;
}

bool asks_for_profile(const protocol::Options& chosen) {
    const auto profile = chosen.find("torch-env");
    return profile != chosen.end() && to_lower(trim(profile->second)) != "none";
}

}  // namespace torch_env::spank
