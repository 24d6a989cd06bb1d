// pixi run
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/ownership.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"
#include "program/runner_tools.hpp"
#include "program/shebang.hpp"

namespace torch_env::program {
namespace {

using nlohmann::json;

std::string pixi_manifest_in(const std::string& folder) {
    for (const auto& [name, table] : {std::pair{"pixi.toml", ""}, {"pyproject.toml", "tool.pixi."}}) {
        std::string file = join_path(folder, name);
        const Settings settings = read_toml(file);
        if (has_table(settings, table + std::string("workspace")) ||
            has_table(settings, table + std::string("project"))) {
            return file;
        }
    }
    return "";
}

std::string pixi_manifest(const RunnerCall& call) {
    std::string start = tidy_path(call.directory, call.value("--manifest-path"));
    if (start.ends_with(".toml")) {
        return start;
    }
    const std::string folder =
        nearest_folder(start, [](const std::string& above) { return !pixi_manifest_in(above).empty(); });
    return folder.empty() ? call.environment.get("PIXI_PROJECT_MANIFEST") : pixi_manifest_in(folder);
}

Result<json> pixi_answer(const ProcessRequest& request, Deadline deadline) {
    const Result<ProcessOutcome> run = run_process(request, deadline);
    json answer = json::parse(run && run->succeeded() ? run->output : "", nullptr, false);
    if (!answer.is_array()) {
        return failure(Error{});
    }
    return Result<json>(tl::in_place, std::move(answer));
}

std::string text_at(const json& object, const char* key) {
    return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

json part_at(const json& object, const char* key) {
    return object.contains(key) ? object[key] : json();
}

struct PixiTask {
    std::string environment;
    std::string feature;
    json definition;
};

// Listing them reads the manifest and nothing else.
Result<std::vector<PixiTask>> tasks_named(const RunnerCall& call, const std::string& manifest) {
    static std::map<std::string, Result<json>> lists;
    if (!lists.contains(manifest)) {
        lists.emplace(
            manifest,
            is_users_script(call.runner.path)
                ? failure(Error{})
                : pixi_answer({{call.runner.path, "task", "list", "--json", "--manifest-path", manifest},
                               call.environment},
                              Deadline::in(std::chrono::seconds(5))));
    }
    const Result<json>& list = lists.at(manifest);
    if (!list) {
        return failure(ErrorKind::other, "`pixi task list --json` gives no answer");
    }
    std::vector<PixiTask> tasks;
    for (const json& environment : *list) {
        for (const json& feature : part_at(environment, "features")) {
            for (const json& task : part_at(feature, "tasks")) {
                if (text_at(task, "name") == call.command.front()) {
                    tasks.push_back({text_at(environment, "environment"), text_at(feature, "name"), task});
                }
            }
        }
    }
    return tasks;
}

// Nothing if pixi might take another, or ask.
std::optional<PixiTask> chosen_task(std::vector<PixiTask> tasks, std::string environment) {
    const auto is_alike = [&tasks](const PixiTask& task) { return task.feature == tasks.front().feature; };
    if (environment.empty() && tasks.size() > 1 && std::ranges::all_of(tasks, is_alike)) {
        environment = text_at(tasks.front().definition, "default_environment");
        environment = environment.empty() ? "default" : environment;
    }
    if (!environment.empty()) {
        std::erase_if(tasks, [&](const PixiTask& task) { return task.environment != environment; });
        std::erase_if(tasks, [many = tasks.size() > 1](const PixiTask& task) {
            return many && task.feature == "default";
        });
    }
    return tasks.size() == 1 ? std::optional(tasks.front()) : std::nullopt;
}

// Puts a line for pixi's shell in the place of the command's first word, if it is one plain command.
bool put_line(RunnerCall& call, const std::string& line, const json& variables) {
    Strings words{"env"};
    for (const auto& [name, value] : variables.items()) {
        words.push_back(fmt::format("{}={}", name, value.is_string() ? value.get<std::string>() : "$"));
    }
    const bool is_plain = (join(words, "") + line).find_first_of("$`\\;&|<>(){}*?~#\n") == std::string::npos;
    std::ranges::copy(shell_words(line), std::back_inserter(words));
    call.command.erase(call.command.begin());
    call.command.insert(call.command.begin(), words.begin(), words.end());
    return is_plain && !trim(line).empty();
}

bool has_steering_activation(const Settings& settings) {
    return std::ranges::any_of(settings, [](const auto& setting) {
        // The variables may be keys of a table of their own, or of one within the line.
        Strings names = split(setting.first, '.');
        const bool is_activation = contains(names, "activation");
        const Strings pieces = split(setting.second, '=');
        for (std::size_t index = 0; index + 1 < pieces.size(); ++index) {
            const std::string key(trim(replace_all(pieces[index], "\"", "")));
            names.push_back(key.substr(key.find_last_of("{,. ") + 1));
        }
        return is_activation && (contains(names, "scripts") || std::ranges::any_of(names, steers_python));
    });
}

bool has_installed(const std::string& prefix, const json& package) {
    const std::string name = text_at(package, "name");
    const std::string version = text_at(package, "version");
    if (text_at(package, "kind") == "conda") {
        return exists(
            fmt::format("{}/conda-meta/{}-{}-{}.json", prefix, name, version, text_at(package, "build")));
    }
    for (const std::string& site : site_folders(prefix)) {
        for (const std::string& entry : names_in(site)) {
            const Distribution found =
                entry.ends_with("-info") ? read_distribution(site, entry) : Distribution{};
            if (found.name == normalise_name(name) && (version.empty() || found.version == version)) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace

Result<void> enter_pixi(RunnerCall& call) {
    const std::string manifest = call.has("--workspace") ? "" : pixi_manifest(call);
    if (manifest.empty()) {
        return failure(ErrorKind::missing, "its workspace is not found");
    }
    const std::string root = parent_path(manifest);
    const Settings settings = read_toml(manifest);
    const bool is_in_shell = is_same_folder(call.environment.get("PIXI_PROJECT_ROOT"), root);
    std::string name = call.value("--environment", is_in_shell ? "PIXI_ENVIRONMENT_NAME" : "");

    const bool may_be_task =
        !call.has("--executable") && std::ranges::any_of(settings, [&](const auto& setting) {
            return contains(setting.first, "tasks") &&
                   contains(setting.first + setting.second, call.command.front()) &&
                   (contains(setting.first, call.command.front()) || setting.first.ends_with("tasks"));
        });
    const auto tasks = may_be_task ? tasks_named(call, manifest) : std::vector<PixiTask>{};
    if (!tasks) {
        return failure(tasks.error());
    }
    if (!tasks->empty()) {
        const std::optional<PixiTask> task = chosen_task(*tasks, name);
        if (!task || !put_line(call, text_at(task->definition, "cmd"), part_at(task->definition, "env")) ||
            part_at(task->definition, "clean_env") == true) {
            return failure(ErrorKind::other, "its task is not one plain command in one environment");
        }
        if (!part_at(task->definition, "inputs").empty() ||
            (!part_at(task->definition, "depends_on").empty() && !call.has("--skip-deps"))) {
            call.doubt("pixi's task comes after others, or may be skipped");
        }
        name = task->environment;
        call.directory = tidy_path(root, text_at(task->definition, "cwd"));
    } else if (call.command.size() == 1 && !put_line(call, std::string(call.command.front()), json())) {
        return failure(ErrorKind::other, "its line is not one plain command");
    }

    name = name.empty() ? "default" : name;
    const std::string prefix = fmt::format("{}/.pixi/envs/{}", root, name);
    if (!is_conda_prefix(prefix)) {
        return failure(ErrorKind::missing, "it would first create " + prefix);
    }
    if (has_steering_activation(settings)) {
        call.doubt(fmt::format("the activation in {} may change what Python loads", manifest));
    }
    if (!call.has("--as-is") && !call.has("--no-install", "PIXI_NO_INSTALL")) {
        call.runner.manifest = manifest;
        call.runner.options = {"--environment=" + name,
                               call.has("--frozen", "PIXI_FROZEN") ? "--frozen" : "--locked"};
    }
    call.activate_conda(prefix, name);
    call.environment.prepend("PATH", prefix + "/bin");
    return {};
}

// pixi says whether its lock is current and what that holds. Given only copies of the two files, it finds no
// project to build and no environment to run.
Result<void> confirm_pixi(const Runner& runner, ProcessRequest request, Deadline deadline) {
    const std::string manifest = read_file(runner.manifest).value_or("");
    if (contains(manifest, "pixi-build")) {
        return failure(ErrorKind::other, "it builds packages from source");
    }
    const std::string records = runner.prefix + "/conda-meta";
    if (const auto made_at = read_file(records + "/pixi_env_prefix");
        made_at && !is_same_folder(std::string(trim(*made_at)), records)) {
        return failure(ErrorKind::other, "{}/pixi_env_prefix says that it was moved", records);
    }
    const std::string copy = join_path(request.directory, file_name(runner.manifest));
    const std::string lock = read_file(parent_path(runner.manifest) + "/pixi.lock").value_or("");
    for (const char* name : {"PIXI_LOCKED", "PIXI_FROZEN"}) {
        request.environment.unset(name);
    }
    request.arguments.insert(request.arguments.end(),
                             {"list", "--json", "--no-install", "--manifest-path", copy});
    request.arguments.insert(request.arguments.end(), runner.options.begin(), runner.options.end());
    const bool is_copied = !lock.empty() && replace_file(copy, manifest, 0600) &&
                           replace_file(request.directory + "/pixi.lock", lock, 0600);
    const Result<json> packages = is_copied ? pixi_answer(request, deadline) : failure(Error{});
    if (!packages) {
        return failure(ErrorKind::other, "`pixi list --locked` does not find pixi.lock up to date");
    }
    const auto is_conda = [](const json& package) { return text_at(package, "kind") == "conda"; };
    const auto is_record = [](const std::string& name) { return name.ends_with(".json"); };
    const auto is_there = [&runner](const json& package) { return has_installed(runner.prefix, package); };
    if (!std::all_of(packages->begin(), packages->end(), is_there) ||
        std::count_if(packages->begin(), packages->end(), is_conda) !=
            std::ranges::count_if(names_in(records), is_record)) {
        return failure(ErrorKind::other, "it has other packages than pixi.lock");
    }
    return {};
}

}  // namespace torch_env::program
