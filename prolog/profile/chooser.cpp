#include "profile/chooser.hpp"

#include <nlohmann/json.hpp>

#include "profile/purge_guard.hpp"

namespace torch_env::profile {
namespace {

Json version_or_nil(const std::optional<Version>& version) {
    return version ? Json(version->str()) : Json();
}

}  // namespace

Chooser::Chooser(Lua& lua, ModuleSystem system, Inspector inspect, Deadline deadline, std::string partition,
                 std::string sysroot, bool job_runs)
    : lua_(lua),
      trials_(std::move(system), std::move(inspect), deadline),
      partition_(std::move(partition)),
      sysroot_(std::move(sysroot)) {
    // modulefiles/profiles is not looking either: it loads what `resolve` prints.
    if (job_runs || trials_.system().environment.has("_TORCH_ENV_WILL_LOAD")) {
        trials_.start_job();
    }
}

Result<Json> Chooser::ask_rule(const std::string& function, const Json& arguments) {
    trials_.serve(lua_);
    return lua_.call("torch_env.modules.choose", function, arguments);
}

Json Chooser::request(const Profile& profile, const Wants& wants, const Environment& start) {
    return {
        {"state", trials_.state_of(start)},
        {"name", profile.name},
        {"platform", {{"stack", stack_name(profile.platform.stack)}, {"release", profile.platform.release}}},
        {"partition", partition_},
        {"sysroot", sysroot_},
        {"base", profile.base},
        {"modules", profile.modules ? Json(*profile.modules) : Json()},
        {"source", profile.scripts},
        {"glibcxx", version_or_nil(wants.glibcxx)},
        {"glibcxx_of_packages", version_or_nil(wants.glibcxx_of_packages)},
        {"cudnn", {{"wanted", wants.cudnn}, {"version", version_or_nil(wants.cudnn_version)}}},
        {"cures", wants.cures},
        {"ours", Json::array()},
        {"guard",
         {{"name", purge_guard::module_name},
          {"wanted", wants.purge_guard},
          {"active", purge_guard::is_active(start) && system().is_lmod()}}}};
}

LoadFailure Chooser::describe_failure(const Json& failure, const Environment& environment) {
    LoadFailure described{failure.at("module"), failure.value("file", ""), failure.value("messages", ""), {}};
    Strings names;
    for (const auto& [name, file] : trials_.modules(environment)) {
        names.push_back(name);
        if (described.file.empty() &&
            (name == described.module || name.starts_with(described.module + '/'))) {
            described.file = file;
        }
    }
    if (described.file.empty()) {
        described.nearest = nearest_names(described.module, names, 3);
    }
    return described;
}

Result<Choice> Chooser::choose(const Profile& profile, const Wants& wants, const Record& earlier,
                               bool for_real) {
    Json asked = request(profile, wants, system().environment);
    asked["retire"] = !earlier.profile.empty() && (earlier.profile != profile.name || earlier.on_submit_host);
    asked["ours"] = earlier.modules;
    const Result<Json> answer = ask_rule("run", Json::array({asked}));
    if (!answer) {
        return failure(answer.error());
    }
    const bool falls_short = answer->at("has_toolkit") == false || !answer->at("failures").empty();
    if (falls_short && settle_doubts()) {
        return choose(profile, wants, earlier, for_real);
    }

    Choice choice{trials_.environment(answer->at("state")),
                  answer->at("modules"),
                  answer->at("scripts"),
                  answer->at("ours"),
                  answer->at("library_dirs"),
                  answer->at("has_toolkit"),
                  answer->at("is_pinned"),
                  trials_.withheld_before(answer->at("state"))};
    choice.withheld.query =
        choice.withheld.query || (falls_short && trials_.is_looking() && trials_.has_doubts());
    if (answer->contains("unseen") && trials_.is_looking()) {
        // The job may get other modules than these, so what went wrong with them says nothing.
        choice.withheld.leave_unseen(answer->at("unseen"));
        return choice;
    }
    if (for_real && std::exchange(choice.withheld, {}).anything) {
        const auto loaded = trials_.carry_out(answer->at("state"));
        if (loaded) {
            choice.environment = *loaded;
        } else if (settle_doubts()) {
            return choose(profile, wants, earlier, for_real);
        } else {
            const Json failed = {{"module", loaded.error().module}, {"messages", loaded.error().messages}};
            choice.failures.push_back(describe_failure(failed, choice.environment));
        }
    }
    for (const Json& note : answer->at("notes")) {
        choice.notes.push_back({note.at("id"), note.at("text")});
    }
    for (const Json& failed : answer->at("failures")) {
        choice.failures.push_back(describe_failure(failed, choice.environment));
    }
    if (answer->contains("effect")) {
        const Json& effect = answer->at("effect");
        const Environment after = effect.at("to") == answer->at("state")
                                      ? choice.environment
                                      : trials_.environment(effect.at("to"));
        purge_guard::instruct(choice.environment, choice.modules, trials_.environment(effect.at("from")),
                              after);
    }
    return choice;
}

Strings Chooser::suggestions(const std::string& kind, const Profile& profile, const Wants& wants,
                             const Environment& environment) {
    return ask_rule("suggestions", Json::array({request(profile, wants, environment), kind}))
        .value_or(Json::array());
}

std::optional<std::pair<Environment, Action>> Chooser::load_as_user(const Strings& modules,
                                                                    const Environment& environment,
                                                                    bool for_real) {
    const Json answer =
        ask_rule("load_as_user", Json::array({request({}, {}, environment), modules})).value_or(Json());
    if (answer.is_null() || (answer.contains("unseen") && trials_.is_looking())) {
        return std::nullopt;
    }
    Strings commands;
    Strings named;
    for (const Json& words : answer.at("commands")) {
        std::string& command = commands.emplace_back("module");
        for (const Json& word : words) {
            command += ' ' + shell_quote(named.emplace_back(word));
        }
    }
    const Json& state = answer.at("state");
    const auto loaded = for_real && trials_.withheld_before(state).anything ? trials_.carry_out(state)
                                                                            : trials_.environment(state);
    return loaded ? std::optional(
                        std::pair(*loaded, Action{join(commands, " && "), Action::Kind::load_modules, named}))
                  : std::nullopt;
}

std::vector<Offer> Chooser::offers() {
    Profile base_only;
    base_only.base = module_settings(lua_, partition_).base;
    const Json survey = ask_rule("survey", Json::array({request(base_only, {}, system().environment)}))
                            .value_or(Json::object());
    const Json modules = survey.value("modules", Json::array());
    unseen_ = survey.value("unseen", "");
    std::vector<Offer> offers;
    for (const Json& offer : lua_.call("torch_env.profiles", "list", Json::array({modules, partition_}))
                                 .value_or(Json::array())) {
        offers.push_back({offer.at("name"), offer.value("toolkit", "")});
    }
    return offers;
}

Strings Chooser::standard_names() {
    return lua_.call("torch_env.profiles", "standard_names", Json::array()).value_or(Json::array());
}

}  // namespace torch_env::profile
