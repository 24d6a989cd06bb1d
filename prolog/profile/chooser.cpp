#include "profile/chooser.hpp"

#include <nlohmann/json.hpp>

namespace torch_env::profile {
namespace {

Json version_or_nil(const std::optional<Version>& version) {
    return version ? Json(version->str()) : Json();
}

Json platform_table(const Platform& platform) {
    return {{"stack", stack_name(platform.stack)}, {"release", platform.release}};
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Need, id, why, kind, libraries, names, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleNote, id, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reason, module, taken, why)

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

Result<Json> Chooser::ask_rule(const std::string& function, const Json& request, const Lacks& lacks) {
    trials_.serve(lua_);
    lua_.provide("lacks", [this, &lacks](const Json& given) {
        return Json(lacks ? lacks(trials_.environment(given.at(0), given.at(1))) : std::vector<Need>{});
    });
    return lua_.call("torch_env.modules.choose", function, Json::array({request}));
}

Json Chooser::request(const Profile& profile, const Wants& wants, const Environment& start) {
    return {{"state", trials_.state_of(start)},
            {"name", profile.name},
            {"platform", platform_table(profile.platform)},
            {"built_for", platform_table(wants.built_for.value_or(profile.platform))},
            {"partition", partition_},
            {"sysroot", sysroot_},
            {"base", profile.base},
            {"modules", profile.modules ? Json(*profile.modules) : Json()},
            {"source", profile.scripts},
            {"glibcxx", version_or_nil(wants.glibcxx)},
            {"cudnn", {{"wanted", wants.cudnn}, {"version", version_or_nil(wants.cudnn_version)}}},
            {"is_torch_known", wants.is_torch_known},
            {"is_thorough", wants.is_thorough},
            {"ours", Json::array()}};
}

LoadFailure Chooser::describe_failure(const Json& failure, const Environment& environment) {
    LoadFailure described{failure.at("module"), failure.value("file", ""), failure.value("messages", ""), {}};
    Strings names;
    for (const Modulefile& module : trials_.modules(environment)) {
        const std::string& name = module.name;
        names.push_back(name);
        if (described.file.empty() &&
            (name == described.module || name.starts_with(described.module + '/'))) {
            described.file = module.file;
        }
    }
    if (described.file.empty()) {
        described.nearest = nearest_names(described.module, names, 3);
    }
    return described;
}

Result<Choice> Chooser::choose(const Profile& profile, const Wants& wants, const Lacks& lacks,
                               const Record& earlier, const Plan* inherited, bool for_real) {
    Json asked = request(profile, wants, system().environment);
    asked["retire"] = !earlier.profile.empty() && (earlier.profile != profile.name || earlier.on_submit_host);
    asked["is_inner_step"] = earlier.profile == profile.name;
    asked["ours"] = earlier.modules;
    if (inherited != nullptr) {
        asked["plan"] = {{"theirs", inherited->theirs},
                         {"modules", inherited->modules},
                         {"folders", inherited->folders},
                         {"absent", inherited->absent}};
    }
    const Result<Json> answer = ask_rule("run", asked, lacks);
    if (!answer) {
        return failure(answer.error());
    }
    const bool falls_short = answer->at("falls_short");
    const bool gave_up = falls_short && answer->value("is_late", false);
    if (falls_short && !gave_up && trials_.settle_doubts()) {
        return choose(profile, wants, lacks, earlier, nullptr, for_real);
    }

    Choice choice{.environment = trials_.environment(answer->at("state")),
                  .modules = answer->at("modules"),
                  .scripts = answer->at("scripts"),
                  .ours = answer->at("ours"),
                  .library_folders = answer->at("library_dirs"),
                  .has_toolkit = answer->at("has_toolkit"),
                  .withheld = trials_.withheld_before(answer->at("state"))};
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
        } else if (trials_.settle_doubts()) {
            return choose(profile, wants, lacks, earlier, nullptr, for_real);
        } else {
            const Json failed = {{"module", loaded.error().module}, {"messages", loaded.error().messages}};
            choice.failures.push_back(describe_failure(failed, choice.environment));
        }
    }
    if (gave_up) {
        choice.withheld.leave_unseen("the search for modules " + trials_.limit_met());
    }
    answer->at("notes").get_to(choice.notes);
    answer->at("reasons").get_to(choice.reasons);
    for (const Json& failed : answer->at("failures")) {
        choice.failures.push_back(describe_failure(failed, choice.environment));
    }
    if (const Json plan = answer->value("plan", Json()); !plan.is_null()) {
        choice.plan = {profile.name,     "", plan.at("theirs"), plan.at("modules"), choice.library_folders,
                       plan.at("absent")};
    }
    return choice;
}

std::optional<FoundModules> Chooser::find(const Profile& profile, const Wants& wants, const Lacks& lacks,
                                          const Environment& start, bool for_real) {
    const Json answer = ask_rule("by_hand", request(profile, wants, start), lacks).value_or(Json());
    if (answer.is_null() || (answer.contains("unseen") && trials_.is_looking())) {
        return std::nullopt;
    }
    const Json& state = answer.at("state");
    const auto loaded = for_real && trials_.withheld_before(state).anything ? trials_.carry_out(state)
                                                                            : trials_.environment(state);
    if (!loaded) {
        return std::nullopt;
    }
    FoundModules found{{}, *loaded, {"", Action::Kind::load_modules}};
    Strings commands;
    for (const Strings& step : answer.at("steps").get<std::vector<Strings>>()) {
        found.modules.push_back(step.back());
        found.by_hand.names.insert(found.by_hand.names.end(), step.begin() + 1, step.end());
        commands.push_back(
            step.size() == 2 ? "module load " + shell_quote(step[1])
                             : fmt::format("module swap {} {}", shell_quote(step[1]), shell_quote(step[2])));
    }
    if (const Strings folders = answer.at("library_dirs"); !folders.empty()) {
        prepend_library_folders(found.environment, folders);
        commands.push_back(fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                                       shell_quote(join(folders, ":"))));
    }
    found.by_hand.command = join(commands, " && ");
    return found;
}

std::vector<Offer> Chooser::offers() {
    Profile base_only;
    base_only.base = module_settings(lua_, partition_).base;
    const Json survey =
        ask_rule("survey", request(base_only, {}, system().environment), {}).value_or(Json::object());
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
