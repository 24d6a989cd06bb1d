// poetry run, which installs nothing. Poetry is not asked: it would load the project's plugins and start the
// environment's Python with its start-up files.
#include <algorithm>

#include "core/files.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"
#include "program/runner_tools.hpp"

namespace torch_env::program {
namespace {

// POETRY_*, then the project's poetry.toml, then the user's config.toml.
std::string poetry_setting(const std::string& key, const std::string& root, const Environment& environment) {
    std::string variable = "POETRY_" + replace_all(replace_all(key, ".", "_"), "-", "_");
    std::ranges::transform(variable, variable.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
    const std::string own =
        environment.find("POETRY_CONFIG_DIR")
            .value_or(environment.find("XDG_CONFIG_HOME").value_or("~/.config") + "/pypoetry");
    std::string value = environment.get(variable);
    for (const std::string& file : {root + "/poetry.toml", expand_path(own, environment) + "/config.toml"}) {
        value = value.empty() ? read_toml(file)[key] : value;
    }
    return value;
}

std::string poetry_venvs_folder(const std::string& root, const Environment& environment) {
    std::string cache = poetry_setting("cache-dir", root, environment);
    cache = cache.empty() ? environment.find("XDG_CACHE_HOME").value_or("~/.cache") + "/pypoetry" : cache;
    const std::string folder = poetry_setting("virtualenvs.path", root, environment);
    return expand_path(folder.empty() ? cache + "/virtualenvs" : replace_all(folder, "{cache-dir}", cache),
                       environment);
}

// What tells one project's environments from those of its namesakes: the SHA-256 of its folder, as the first
// eight letters of base64.
std::string poetry_hash(const std::string& root) {
    constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    const auto run = run_process({{"/usr/bin/sha256sum"}, {}, "", real_path(root).value_or(root)},
                                 Deadline::in(std::chrono::seconds(5)));
    const unsigned long long bits = std::strtoull(run ? run->output.substr(0, 12).c_str() : "", nullptr, 16);
    std::string hash;
    for (unsigned left = 48; left > 0; left -= 6) {
        hash += letters[(bits >> (left - 6)) % letters.size()];
    }
    return hash;
}

}  // namespace

Result<void> enter_poetry(RunnerCall& call) {
    Environment& environment = call.environment;
    call.directory = tidy_path(call.directory, call.value("--directory"));
    const std::string root =
        nearest_folder(tidy_path(call.directory, call.value("--project")),
                       [](const std::string& folder) { return exists(folder + "/pyproject.toml"); });
    if (root.empty()) {
        return failure(ErrorKind::missing, "its project is not found");
    }
    const std::string folder = poetry_venvs_folder(root, environment);
    Strings own = names_in(folder);
    const std::string mark = own.empty() ? "" : fmt::format("-{}-py", poetry_hash(root));
    std::erase_if(own, [&mark](const std::string& name) { return !contains(name, mark); });
    // `poetry env use` outranks an active environment.
    const std::string stem = own.empty() ? "" : own.front().substr(0, own.front().rfind("-py"));
    const std::string chosen = stem.empty() ? "" : read_toml(folder + "/envs.toml")[stem + ".minor"];
    const std::string active = environment.find("VIRTUAL_ENV").value_or(environment.get("CONDA_PREFIX"));
    const auto is_off = [&](const char* key) {
        return is_one_of(to_lower(poetry_setting(key, root, environment)), "false 0");
    };

    std::string prefix;
    if (chosen.empty() && !active.empty() && environment.get("CONDA_DEFAULT_ENV") != "base") {
        prefix = active;
    } else if (!is_off("virtualenvs.in-project") && is_directory(root + "/.venv")) {
        prefix = join_path(root, ".venv");
    } else if (is_off("virtualenvs.create") || (chosen.empty() && own.size() > 1)) {
        return failure(ErrorKind::other, "it chooses a Python as it starts");
    } else if (!own.empty()) {
        prefix = join_path(folder, chosen.empty() ? own.front() : fmt::format("{}-py{}", stem, chosen));
    }
    if (prefix.empty() || !is_executable_file(prefix + "/bin/python")) {
        return failure(ErrorKind::missing, "it would first create its environment");
    }
    if (has_table(read_toml(root + "/pyproject.toml"), "tool.poetry.scripts." + call.command.front())) {
        call.doubt("Poetry runs the project's scripts in its own way");
    }
    call.runner.prefix = prefix;
    enter_venv(prefix, environment);
    return {};
}

}  // namespace torch_env::program
