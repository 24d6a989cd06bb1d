#include "profile/trials.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "profile/purge_guard.hpp"

namespace torch_env::profile {

void prepend_library_folders(Environment& environment, const Strings& folders) {
    for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
        environment.prepend("LD_LIBRARY_PATH", *folder);
    }
}

Trials::Trials(Lua& lua, ModuleSystem system, Inspector inspect, Deadline deadline)
    : system_(std::move(system)),
      inspect_(std::move(inspect)),
      deadline_(deadline),
      tree_(system_.is_lmod()) {
    lua.provide("run", [this](const Json& given) { return run(given.at(0), given.at(1)); });
    lua.provide("source", [this](const Json& given) {
        return describe(source_script(given.at(1), environment(given.at(0)), deadline_));
    });
    lua.provide("variable", [this](const Json& given) {
        const auto value = environment(given.at(0)).find(given.at(1).get<std::string>());
        return value ? Json(*value) : Json();
    });
    lua.provide("available", [this](const Json& given) {
        return available(given.at(0), given.size() > 1 ? given[1].get<Strings>() : Strings{""});
    });
    lua.provide("provides", [this](const Json& given) {
        Environment searched = environment(given.at(0));
        prepend_library_folders(searched, given.at(1));
        return inspect_(searched);
    });
    lua.provide("list", [](const Json& given) {
        Json names = Json::array();
        for (const DirectoryEntry& entry :
             list_directory(given.at(0)).value_or(std::vector<DirectoryEntry>{})) {
            names.push_back(entry.name);
        }
        return names;
    });
}

std::size_t Trials::state_of(const Environment& environment) {
    const auto state =
        static_cast<std::size_t>(std::find(states_.begin(), states_.end(), environment) - states_.begin());
    if (state == states_.size()) {
        states_.push_back(environment);
    }
    return state;
}

const Environment& Trials::environment(const Json& state) const {
    return states_.at(state.get<std::size_t>());
}

std::vector<Modulefile> Trials::modules(const Environment& environment) {
    return system_.command ? tree_.modules(environment.list("MODULEPATH")) : std::vector<Modulefile>{};
}

Json Trials::describe(const Result<ShellOutcome>& outcome) {
    if (!outcome) {
        return {{"messages", outcome.error().message}};
    }
    return {{"state", state_of(outcome->environment)},
            {"failed", outcome->failed},
            {"messages", outcome->messages}};
}

Json Trials::run(const Json& state, const Strings& arguments) {
    if (!system_.command) {
        return describe(failure(system_.command.error()));
    }
    const auto [known, is_new] = runs_.try_emplace({state.get<std::size_t>(), arguments});
    if (is_new) {
        Environment start = environment(state);
        if (contains(arguments, purge_guard::module_name)) {
            start.append("MODULEPATH", purge_guard::folder());
        }
        known->second = run_module_command(*system_.command, arguments, start, deadline_);
    }
    return describe(known->second);
}

Json Trials::available(const Json& state, const Strings& words) {
    Strings lower_words(words.size());
    std::transform(words.begin(), words.end(), lower_words.begin(), to_lower);
    Json found = Json::array();
    for (const auto& [name, file] : modules(environment(state))) {
        const auto in_name = [lower = to_lower(name)](const std::string& word) {
            return contains(lower, word);
        };
        if (std::any_of(lower_words.begin(), lower_words.end(), in_name)) {
            found.push_back({{"name", name}, {"file", file}});
        }
    }
    return found;
}

}  // namespace torch_env::profile
