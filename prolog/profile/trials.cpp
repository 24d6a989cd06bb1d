#include "profile/trials.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "core/files.hpp"

namespace torch_env::profile {
namespace {

// A purge is only ever our own idea, and no reason to evaluate all that the user has loaded.
Purpose purpose_of(const Strings& arguments, bool is_looking) {
    return is_looking || arguments.back() == "purge" ? Purpose::looking : Purpose::job;
}

Json variables_table(const Patch& patch) {
    Json table = Json::object();
    for (const auto& [name, value] : patch) {
        table[name] = value.value_or("");
    }
    return table;
}

}  // namespace

void prepend_library_folders(Environment& environment, const Strings& folders) {
    for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
        environment.prepend("LD_LIBRARY_PATH", *folder);
    }
}

Trials::Trials(ModuleSystem system, Inspector inspect, Deadline deadline)
    : system_(std::move(system)),
      inspect_(std::move(inspect)),
      deadline_(deadline),
      tree_(system_.is_lmod()) {}

void Trials::serve(Lua& lua) {
    lua.provide("run", [this](const Json& given) { return try_move(given.at(0), given.at(1)); });
    lua.provide("source", [this](const Json& given) {
        return try_move(given.at(0), {"source", given.at(1)});
    });
    lua.provide("variable", [this](const Json& given) {
        const auto value = environment(given.at(0)).find(given.at(1).get<std::string>());
        return value ? Json(*value) : Json();
    });
    lua.provide("changes", [this](const Json& given) {
        return variables_table(environment(given.at(0)).changes_to(environment(given.at(1))));
    });
    lua.provide("imagine", [this](const Json& given) {
        Environment imagined = environment(given.at(0));
        for (const auto& [name, value] : given.at(1).items()) {
            imagined.set(name, value.get<std::string>());
        }
        states_.push_back(std::move(imagined));
        return Json(states_.size() - 1);
    });
    lua.provide("provides", [this](const Json& given) {
        return inspect_.runtimes(environment(given.at(0), given.at(1)));
    });
    lua.provide("gpus", [this](const Json&) { return Json(inspect_.gpu_architectures()); });
    lua.provide("time_left",
                [this](const Json&) { return Json(tree_.is_past_limit() ? -1 : deadline_.left().count()); });
    serve_files(lua);
}

void Trials::serve_files(Lua& lua) {
    lua.provide("modules", [this](const Json& given) {
        Json found = Json::array();
        for (const Modulefile& module : system_.command ? tree_.find(given.at(0), {given.at(1), given.at(2)})
                                                        : std::vector<Modulefile>{}) {
            found.push_back({{"name", module.name},
                             {"file", module.file},
                             {"is_dotted", module.is_dotted},
                             {"rc_files", module.rc_files}});
        }
        return found;
    });
    lua.provide("list", [this](const Json& given) {
        const std::string start = given.size() > 1 ? given[1].get<std::string>() : "";
        Json names = Json::array();
        for (const DirectoryEntry& entry : tree_.entries(given.at(0))) {
            if (entry.name.starts_with(start)) {
                names.push_back(entry.name);
            }
        }
        return names;
    });
    lua.provide("is_denied", [](const Json& given) {
        return Json(access(given.at(0).get<std::string>().c_str(), R_OK) != 0 && errno == EACCES);
    });
    lua.provide("read", [](const Json& given) {
        const auto text = read_file(given.at(0), given.at(1));
        return text ? Json(*text) : Json();
    });
}

std::size_t Trials::state_of(const Environment& environment) {
    const auto known =
        std::ranges::find_if(real_states_, [&](std::size_t state) { return states_[state] == environment; });
    if (known != real_states_.end()) {
        return *known;
    }
    states_.push_back(environment);
    return real_states_.emplace_back(states_.size() - 1);
}

Environment Trials::environment(const Json& state, const Strings& library_folders) const {
    Environment searched = environment(state);
    prepend_library_folders(searched, library_folders);
    return searched;
}

const Environment& Trials::environment(const Json& state) const {
    return states_.at(state.get<std::size_t>());
}

std::vector<Modulefile> Trials::modules(const Environment& environment) {
    return system_.command ? tree_.modules(environment.list("MODULEPATH")) : std::vector<Modulefile>{};
}

const Result<ShellOutcome>& Trials::outcome_of(const Environment& start, const Strings& arguments,
                                               bool for_real) {
    const auto [known, is_new] = outcomes_.try_emplace({state_of(start), arguments, for_real});
    const Purpose purpose = purpose_of(arguments, is_looking());
    if (is_new && arguments.front() == "source") {
        known->second = for_real ? source_script(arguments.back(), start, deadline_)
                                 : preview_script(arguments.back(), start, deadline_, purpose);
    } else if (is_new) {
        // One that hangs must leave time for the others.
        const Deadline half = deadline_.share(0.5);
        known->second = system_.command.and_then([&](const std::string& command) {
            return for_real ? run_module_command(command, arguments, start, deadline_)
                            : preview_module_command(command, arguments, start, half, purpose);
        });
    }
    return known->second;
}

// Session:is_late has the fraction.
std::string Trials::limit_met() const {
    return tree_.is_past_limit()
               ? fmt::format("met more than {} modulefiles", ModuleTree::most_files)
               : fmt::format("ran out of time (the limit was {} s)",
                             std::chrono::ceil<std::chrono::seconds>(time_at_first_ * 3 / 5).count());
}

bool Trials::settle_doubts() {
    if (!has_doubts_ || stage_ != Stage::job) {
        return false;
    }
    stage_ = Stage::last_resort;
    return true;
}

// A job must get its modules even where nothing can be previewed. Loads are then real, and nothing is
// unloaded: a purge only makes the module system forget, which is enough to borrow the libraries of a rival.
Result<ShellOutcome> Trials::try_unguarded(const Environment& start, const Strings& arguments) {
    if (arguments.front() == "load") {
        return outcome_of(start, arguments, true);
    }
    ShellOutcome outcome{start, arguments.back() != "purge"};
    outcome.withheld.unseen = "no modulefile was evaluated";
    for (const auto& [name, value] : start.variables()) {
        if (!outcome.failed &&
            (is_one_of(name, "LOADEDMODULES _LMFILES_") || name.starts_with("_ModuleTable") ||
             name.starts_with("__MODULES_LM") || name.starts_with("LMOD_FAMILY_"))) {
            outcome.environment.unset(name);
        }
    }
    return outcome;
}

Json Trials::try_move(const Json& state, const Strings& arguments) {
    const Environment& start = environment(state);
    const bool is_script = arguments.front() == "source";
    const bool is_unguarded = !is_looking() && !is_script && system_.command &&
                              !can_preview(*system_.command, start, deadline_, purpose_of(arguments, false));
    Result<ShellOutcome> outcome =
        is_unguarded ? try_unguarded(start, arguments) : outcome_of(start, arguments, false);
    if (outcome && (is_script || arguments.front() == "load") &&
        (outcome->withheld.query || outcome->withheld.query_of_hook ||
         (outcome->failed && outcome->withheld.anything))) {
        has_doubts_ = true;
        outcome = outcome_of(start, arguments, stage_ == Stage::last_resort);
    }
    if (!outcome) {
        return {{"messages", outcome.error().message},
                {"timed_out", outcome.error().kind == ErrorKind::timeout}};
    }
    const std::size_t known = states_.size();
    std::size_t reached = state_of(outcome->environment);
    // A script that sets no variable is still to be sourced for the job.
    if (is_script && reached < known) {
        states_.push_back(outcome->environment);
        reached = known;
    }
    if (reached == known) {
        Strings displaced = start.list("LOADEDMODULES");
        std::erase_if(displaced, [now = outcome->environment.list("LOADEDMODULES")](const std::string& name) {
            return contains(now, name);
        });
        moves_[reached] = {state.get<std::size_t>(), arguments, outcome->withheld, displaced};
    }
    const std::string& unseen = outcome->withheld.unseen;
    return {{"state", reached},
            {"failed", outcome->failed},
            {"messages", outcome->messages},
            {"unseen", unseen.empty() ? Json() : Json(unseen)}};
}

std::vector<Trials::Move> Trials::moves_to(const Json& state) const {
    std::vector<Move> moves;
    for (auto move = moves_.find(state.get<std::size_t>()); move != moves_.end();
         move = moves_.find(move->second.from)) {
        moves.insert(moves.begin(), move->second);
    }
    return moves;
}

Withheld Trials::withheld_before(const Json& state) const {
    Withheld all;
    for (const Move& move : moves_to(state)) {
        all.anything = all.anything || move.withheld.anything;
        all.query = all.query || move.withheld.query;
        all.shell += move.withheld.shell;
    }
    return all;
}

tl::expected<Environment, FailedLoad> Trials::carry_out(const Json& state) {
    std::vector<Move> moves = moves_to(state);
    Environment reached = environment(moves.empty() ? state : Json(moves.front().from));
    // The job never sees a module that the rule took and then thought better of.
    for (const Move& later : moves) {
        for (Move& earlier : moves) {
            if (later.arguments.front() == "switch" && earlier.arguments.front() == "load" &&
                &earlier < &later) {
                std::ranges::replace(earlier.arguments, later.arguments[1], later.arguments[2]);
            }
        }
    }
    for (const Move& move : moves) {
        // The user's own shell still has what we take from the job, so what it does on unloading is left out.
        Strings unload = move.displaced;
        std::erase_if(
            unload, [&](const std::string& name) { return !contains(reached.list("LOADEDMODULES"), name); });
        if (!unload.empty()) {
            unload.insert(unload.begin(), {"--force", "unload"});
            reached = outcome_of(reached, unload, false).value_or(ShellOutcome{reached}).environment;
        }
        const Strings load =
            move.arguments.front() == "switch" ? Strings{"load", move.arguments.back()} : move.arguments;
        const bool has_it = load.size() == 2 && contains(reached.list("LOADEDMODULES"), load.back());
        if (load.front() == "--force" || has_it) {
            continue;
        }
        const Result<ShellOutcome>& loaded = outcome_of(reached, load, true);
        // The status may be that of a modulefile's last command.
        if (!loaded ||
            (loaded->failed && loaded->environment.get("LOADEDMODULES") == reached.get("LOADEDMODULES"))) {
            return tl::unexpected(
                FailedLoad{load.back(), loaded ? loaded->messages : loaded.error().message});
        }
        reached = loaded->environment;
    }
    return reached;
}

}  // namespace torch_env::profile
