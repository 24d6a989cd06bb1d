#include "options.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "wire/plugin_options.hpp"

namespace torch_env::spank {
namespace {

using Option = PluginOption;

bool any_profile_given = false;

protocol::Options& given() {
    static protocol::Options values;
    return values;
}

// Values are checked later, all at once: this runs once per source, and on the node as root.
int remember(int index, const char* value, int /*remote*/) noexcept {
    const Option& option = plugin_options.at(static_cast<std::size_t>(index));
    given()[option.name] = option.argument == nullptr || value == nullptr ? "" : value;
    any_profile_given = any_profile_given || asks_for_profile(given());
    return 0;
}

// The name under which sbatch and salloc leave an option for the commands inside the job.
std::string inherited_variable(std::string option) {
    std::replace(option.begin(), option.end(), '-', '_');
    return "SLURM_SPANK__SLURM_SPANK_OPTION_torch_env_" + option;
}

// SBATCH_TORCH_ENV, for "SBATCH" and "torch-env".
std::string variable_for(const std::string& client, const std::string& option) {
    std::string name = client + '_' + option;
    for (char& letter : name) {
        letter = letter == '-' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    }
    return name;
}

// An `auto` in a shell's start-up file must not undo the environment that a script's #SBATCH line names.
bool is_last_resort(const Option& option, const std::string& value) {
    return is_sbatch() && std::strcmp(option.name, "torch-env") == 0 && to_lower(trim(value)) == "auto";
}

}  // namespace

void take_options_from_variables() {
    const char* const client = spank_context() == S_CTX_LOCAL ? "SLURM" : is_sbatch() ? "SBATCH" : "SALLOC";
    for (const Option& option : plugin_options) {
        const char* const found = std::getenv(variable_for(client, option.name).c_str());
        const std::string value(trim(found == nullptr ? "" : found));
        const std::string word = to_lower(value);
        const bool is_off = option.argument == nullptr && (word == "0" || word == "no" || word == "false");
        if (is_off) {
            unsetenv(inherited_variable(option.name).c_str());
        } else if (!value.empty() && !is_last_resort(option, value)) {
            setenv(inherited_variable(option.name).c_str(), value.c_str(), 1);
        }
    }
}

bool has_variable_for(const std::string& option) {
    const auto is_set = [&](const char* client) {
        return std::getenv(variable_for(client, option).c_str()) != nullptr;
    };
    return is_set("SLURM") || is_set("SBATCH") || is_set("SALLOC");
}

void settle_variables() {
    for (const Option& option : plugin_options) {
        if (const char* const value = std::getenv(variable_for("SBATCH", option.name).c_str());
            value != nullptr && is_last_resort(option, value) &&
            given().emplace(option.name, "auto").second) {
            setenv(inherited_variable(option.name).c_str(), "auto", 1);
        }
        const std::string name = variable_for("SLURM", option.name);
        const auto chosen = given().find(option.name);
        if (chosen != given().end() && std::getenv(name.c_str()) != nullptr) {
            setenv(name.c_str(), option.argument == nullptr ? "1" : chosen->second.c_str(), 1);
        }
    }
}

// Not spank_getenv, which needs to know the value's length beforehand.
const char* job_variable(spank_t handle, const std::string& name) {
    char** entry = nullptr;
    for (spank_get_item(handle, S_JOB_ENV, &entry); entry != nullptr && *entry != nullptr; ++entry) {
        if (std::strncmp(*entry, name.c_str(), name.size()) == 0 && (*entry)[name.size()] == '=') {
            return *entry + name.size() + 1;
        }
    }
    return nullptr;
}

std::uint32_t number(spank_t handle, spank_item_t item) {
    std::uint32_t value = 0;
    spank_get_item(handle, item, &value);
    return value;
}

std::string step_name(spank_t handle) {
    return std::to_string(number(handle, S_JOB_ID)) + '.' + std::to_string(number(handle, S_JOB_STEPID));
}

void register_options(spank_t handle) {
    int index = 0;
    for (const Option& option : plugin_options) {
        spank_option described{const_cast<char*>(option.name),
                               const_cast<char*>(option.argument),
                               const_cast<char*>(option.help),
                               option.argument == nullptr    ? 0
                               : option.argument_is_optional ? 2
                                                             : 1,
                               index++,
                               remember};
        spank_option_register(handle, &described);
    }
}

const protocol::Options& given_options() {
    return given();
}

bool profile_was_given() {
    return any_profile_given;
}

protocol::Options step_options(spank_t handle) {
    protocol::Options all = given();
    for (const Option& option : plugin_options) {
        if (const char* inherited = job_variable(handle, inherited_variable(option.name))) {
            all.emplace(option.name, inherited);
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
    for (const Option& option : plugin_options) {
        unsetenv(inherited_variable(option.name).c_str());
    }
}

void forget_variables_of_task() {
    const auto take = [](const char* name) {
        const char* const value = std::getenv(name);
        std::string taken = value == nullptr ? "" : value;
        unsetenv(name);
        return taken;
    };
    Strings ours = split(take(protocol::own_ranks_variable), ' ');
    ours.push_back("OMP_NUM_THREADS=" + take(protocol::own_threads_variable));
    for (const std::string& entry : ours) {
        const std::string name = entry.substr(0, entry.find('='));
        const char* const value = std::getenv(name.c_str());
        if (value != nullptr && *value != '\0' && entry.substr(name.size()) == '=' + std::string(value)) {
            unsetenv(name.c_str());
        }
    }
}

bool enforces(const protocol::Options& chosen, const PluginSettings& settings) {
    const auto check = chosen.find("torch-check");
    return parse_mode(trim(check != chosen.end() ? check->second : settings.mode)).value_or(Mode::enforce) ==
           Mode::enforce;
}

protocol::Options defaults_for(const protocol::Options& chosen, const PluginSettings& settings,
                               std::string_view partitions) {
    protocol::Options defaults;
    const Strings named = split(partitions, ',');
    for (const auto& entry : settings.defaults) {
        if (chosen.count("torch-env") == 0 &&
            (named.empty() || std::count(named.begin(), named.end(), entry.first) > 0)) {
            defaults.insert(entry);
        }
    }
    return defaults;
}

bool is_sbatch() {
    return std::strstr(program_invocation_short_name, "sbatch") != nullptr;
}

bool is_profile(std::string_view value) {
    return to_lower(trim(value)) != "none";
}

bool asks_for_profile(const protocol::Options& chosen) {
    const auto profile = chosen.find("torch-env");
    return profile != chosen.end() && is_profile(profile->second);
}

}  // namespace torch_env::spank
