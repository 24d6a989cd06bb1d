// uv run
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"
#include "program/runner_tools.hpp"

namespace torch_env::program {
namespace {

// The folder whose uv.lock and .venv a project shares; empty if there is no project that uv manages.
std::string uv_workspace(const std::string& start) {
    const std::string project =
        nearest_folder(start, [](const std::string& folder) { return exists(folder + "/pyproject.toml"); });
    Settings settings = project.empty() ? Settings{} : read_toml(project + "/pyproject.toml");
    const bool is_root = has_table(settings, "tool.uv.workspace");
    if ((!is_root && !has_table(settings, "project") && !has_table(settings, "dependency-groups")) ||
        settings["tool.uv.managed"] == "false") {
        return "";
    }
    // A member has no lock of its own.
    const std::string root =
        is_root || exists(project + "/uv.lock") ? "" : nearest_folder(project, [](const std::string& folder) {
            return has_table(read_toml(folder + "/pyproject.toml"), "tool.uv.workspace");
        });
    return root.empty() ? project : root;
}

std::string uv_environment_without_project(const RunnerCall& call) {
    const Environment& environment = call.environment;
    if (!environment.get("VIRTUAL_ENV").empty()) {
        return environment.get("VIRTUAL_ENV");
    }
    if (!environment.get("CONDA_PREFIX").empty() && environment.get("CONDA_DEFAULT_ENV") != "base") {
        return environment.get("CONDA_PREFIX");
    }
    const std::string folder =
        nearest_folder(call.directory, [](const std::string& above) { return is_venv(above + "/.venv"); });
    return folder.empty() ? "" : join_path(folder, ".venv");
}

// uv passes over, or replaces, an environment whose Python is not the one asked for.
bool has_wanted_python(const RunnerCall& call, const std::string& start, const std::string& prefix) {
    std::string wanted = call.value("--python", "UV_PYTHON");
    const std::string folder =
        nearest_folder(start, [](const std::string& above) { return exists(above + "/.python-version"); });
    for (const std::string& line :
         split_lines(folder.empty() ? "" : read_file(folder + "/.python-version").value_or(""))) {
        wanted = wanted.empty() && !line.starts_with('#') ? std::string(trim(line)) : wanted;
    }
    Settings venv = read_toml(prefix + "/pyvenv.cfg");
    const std::string version = venv[venv.contains("version_info") ? "version_info" : "version"];
    return wanted.empty() || (version + '.').starts_with(wanted + '.');
}

// The interpreter and the packages' metadata, without the .pth files and sitecustomize.py that uv's look at
// the interpreter would run.
bool copy_metadata(const std::string& prefix, const std::string& copy) {
    namespace fs = std::filesystem;
    try {
        fs::create_directories(copy + "/bin");
        fs::create_symlink(fs::canonical(prefix + "/bin/python"), copy + "/bin/python");
        fs::copy_file(prefix + "/pyvenv.cfg", copy + "/pyvenv.cfg");
        for (const std::string& folder : site_folders(prefix)) {
            const std::string site = folder.substr(prefix.size());
            fs::create_directories(copy + site);
            for (const std::string& name : names_in(prefix + site)) {
                if (name.ends_with("-info")) {
                    fs::create_directory(fs::path(copy + site) / name);
                    for (const fs::directory_entry& file :
                         fs::directory_iterator(fs::path(prefix + site) / name)) {
                        fs::create_symlink(file, fs::path(copy + site) / name / file.path().filename());
                    }
                }
            }
        }
    } catch (const fs::filesystem_error&) {
        return false;
    }
    return true;
}

}  // namespace

Result<void> enter_uv(RunnerCall& call) {
    call.directory = tidy_path(call.directory, call.value("--directory", "UV_WORKING_DIR"));
    const std::string first = call.command.front();
    const bool is_script = call.has("--script") || first.ends_with(".py") || first == "-";
    const std::string file = join_path(call.directory, first);
    if (call.has("--isolated", "UV_ISOLATED") ||
        (is_script && (!is_plain_file(file) || contains(read_file(file).value_or(""), "# /// script")))) {
        return failure(ErrorKind::other, "it may make an environment for this command alone");
    }
    const std::string start = tidy_path(call.directory, call.value("--project", "UV_PROJECT"));
    const std::string root = call.has("--no-project", "UV_NO_PROJECT") ? "" : uv_workspace(start);
    const std::string own = call.environment.get("UV_PROJECT_ENVIRONMENT");
    const std::string prefix = root.empty() || (call.has("--active") && call.environment.has("VIRTUAL_ENV"))
                                   ? uv_environment_without_project(call)
                                   : tidy_path(root, own.empty() ? ".venv" : own);
    if (prefix.empty() || !is_executable_file(prefix + "/bin/python")) {
        return failure(ErrorKind::missing, prefix.empty() ? "it chooses a Python as it starts"
                                                          : "it would first create " + prefix);
    }
    if (!has_wanted_python(call, start, prefix)) {
        call.doubt(fmt::format("`uv run` is asked for another Python than {} may have", prefix));
    }
    if (!call.environment.get("UV_ENV_FILE").empty()) {
        call.doubt("`uv run` takes variables from UV_ENV_FILE");
    }
    if (is_script && !root.empty() && !call.has("--project", "UV_PROJECT") && contains(first, "/")) {
        // Releases differ in whether the project is that of the script or of the working directory.
        if (const std::string other = uv_workspace(parent_path(tidy_path("", file)));
            !other.empty() && other != root) {
            call.doubt("the script is in another project than the working directory");
        }
    }
    if (!root.empty() && !call.has("--no-sync", "UV_NO_SYNC")) {
        call.runner.manifest = join_path(root, "pyproject.toml");
        call.runner.options = {"--project=" + start,
                               call.has("--frozen", "UV_FROZEN") ? "--frozen" : "--locked",
                               call.has("--exact") ? "--exact" : "--inexact"};
        for (const auto& [name, value] : call.options) {
            if (contains(name, "extra") || contains(name, "group") || contains(name, "package") ||
                is_one_of(name, "--no-dev --only-dev --no-config --no-editable --no-sources")) {
                call.runner.options.push_back(value.empty() ? name : fmt::format("{}={}", name, value));
            }
        }
    }
    if (is_script || call.has("--module")) {
        call.command.insert(call.command.begin(), is_script ? "--" : "-m");
        call.command.insert(call.command.begin(), "python");
    }
    call.runner.prefix = prefix;
    const auto python_home = call.environment.find("PYTHONHOME");
    enter_venv(prefix, call.environment);
    call.environment.apply({{"PYTHONHOME", python_home}});  // unlike bin/activate, uv leaves it
    return {};
}

Result<void> confirm_uv(const Runner& runner, ProcessRequest request, Deadline deadline) {
    const std::string copy = request.directory + "/venv";
    if (!copy_metadata(runner.prefix, copy)) {
        return failure(ErrorKind::other, "its packages' metadata cannot be read");
    }
    request.environment.set("UV_PROJECT_ENVIRONMENT", copy);
    for (const char* name : {"UV_WORKING_DIR", "UV_PROJECT", "UV_LOCKED", "UV_FROZEN"}) {
        request.environment.unset(name);
    }
    request.arguments.insert(request.arguments.end(), {"sync", "--check", "--offline",
                                                       "--no-python-downloads", "--output-format=json"});
    request.arguments.insert(request.arguments.end(), runner.options.begin(), runner.options.end());
    const Result<ProcessOutcome> run = run_process(request, deadline);
    const auto answer = nlohmann::json::parse(run ? run->output : "", nullptr, false);
    const nlohmann::json::json_pointer workspace("/project/workspace/path");
    const bool is_this_project =
        answer.contains(workspace) && answer[workspace].is_string() &&
        is_same_folder(answer[workspace].get<std::string>(), parent_path(runner.manifest));
    if (!run || !run->succeeded() || !is_this_project) {
        return failure(ErrorKind::other, "`uv sync --check --offline` does not find it up to date");
    }
    return {};
}

}  // namespace torch_env::program
