#include "profile/site.hpp"

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "core/files.hpp"

namespace torch_env::profile {
namespace {

// These rules run none of the site's code, so an error in one is a broken installation.
Json call_profiles(Lua& lua, const std::string& function, const Json& arguments) {
    Result<Json> answer = lua.call("torch_env.profiles", function, arguments);
    if (!answer) {
        throw std::runtime_error(answer.error().message);
    }
    return std::move(*answer);
}

// Empty for a key that is absent or false.
std::string text_of(const Json& table, const char* key) {
    return table.contains(key) && table[key].is_string() ? table[key].get<std::string>() : "";
}

void read_rollout(const Json& settings, Site& site) {
    site.node_facts = text_of(settings, "node_facts");
    site.shared_folders = settings.value("shared_folders", Strings{});
    site.job_submit_reroutes = settings.value("job_submit_reroutes", true);
    site.checks = settings.value("checks", Strings{});
    site.help_desk = text_of(settings, "help_desk");
    site.syslog = settings.contains("syslog") ? text_of(settings, "syslog") : site.syslog;
    const Json severities = settings.value("severity", Json::object());
    for (const auto& [id, word] : severities.items()) {
        site.severities[id] = word == "off"
                                  ? std::nullopt
                                  : std::optional(word == "error" ? Severity::error : Severity::warning);
    }
}

Result<Json> run_site_file(Lua& lua, const std::string& file, const Environment& caller) {
    lua.provide("variable", [caller](const Json& arguments) {
        const auto value = caller.find(arguments.at(0).get<std::string>());
        return value ? Json(*value) : Json();
    });
    lua.provide("nearest", [](const Json& arguments) {
        return join(nearest_names(arguments.at(0).get<std::string>(), arguments.at(1).get<Strings>(), 1), "");
    });
    return lua.call("torch_env.site.config", "load", Json::array({file}));
}

}  // namespace

std::string site_file(const std::string& named) {
    if (!named.empty()) {
        return named;
    }
    std::string installed = join_path(installation_prefix(), "etc/torch-env/site.lua");
    return exists(installed) ? installed : "/etc/torch-env/site.lua";
}

Result<Site> load_site(Lua& lua, const std::string& file, const Environment& caller,
                       const ShareSettings& share) {
    std::optional<Result<Json>> own;
    const auto read = [&] { return own.emplace(run_site_file(lua, file, caller)).value_or(Json()); };
    const Json shared = share ? share(read) : Json();
    if (!own && shared.is_null()) {
        read();  // for the words of the mistake, too
    } else if (!own) {
        lua.before_first_use([&lua, file, caller] { static_cast<void>(run_site_file(lua, file, caller)); });
    }
    const Result<Json> settings = own.value_or(Result<Json>(shared));
    if (!settings) {
        return failure(settings.error());
    }
    Site site{file, parse_mode(text_of(*settings, "mode")), text_of(*settings, "topology"),
              text_of(*settings, "sysroot")};
    if (settings->is_object()) {
        read_rollout(*settings, site);
    }
    return site;
}

ModuleSettings module_settings(Lua& lua, const std::string& partition) {
    const Json settings = call_profiles(lua, "module_settings", Json::array({partition}));
    return {text_of(settings, "module_command"), settings.at("modulepath"), settings.at("base")};
}

std::optional<Profile> find_profile(Lua& lua, const std::string& name, const std::string& partition) {
    const Json found = call_profiles(lua, "find", Json::array({name, partition}));
    if (found.is_null()) {
        return std::nullopt;
    }
    Profile profile;
    profile.name = found.at("name");
    profile.platform = {parse_stack(text_of(found.at("platform"), "stack")).value_or(Stack::cpu),
                        text_of(found.at("platform"), "release")};
    profile.known = found.at("known");
    profile.base = found.at("base");
    if (found.contains("modules")) {
        profile.modules = found["modules"].get<Strings>();
    }
    profile.scripts = found.value("source", Strings{});
    profile.default_gres = text_of(found, "default_gres");
    profile.glibcxx = Version::parse(text_of(found, "glibcxx"));
    profile.wheelhouse = text_of(found, "wheelhouse");
    profile.image = text_of(found, "image");
    return profile;
}

Result<void> add_variables(Lua& lua, Profile& profile, const std::string& partition,
                           const std::string& job_id, const std::string& node) {
    const Json job = {{"profile", profile.name},
                      {"partition", partition},
                      {"id", job_id.empty() ? "0" : job_id},
                      {"node", node}};
    return lua.call("torch_env.profiles", "variables", Json::array({job}))
        .map([&profile](const Json& values) {
            if (values.is_object()) {
                values.get_to(profile.variables);
            }
        });
}

Result<std::string> master_address(Lua& lua, const std::string& node, const std::string& partition) {
    return lua.call("torch_env.site.config", "master_addr", Json::array({node, partition}))
        .map([](const Json& address) { return address.get<std::string>(); });
}

}  // namespace torch_env::profile
