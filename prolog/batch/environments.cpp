// The lines that set up an environment: source, module, conda and venv.
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "batch/shell.hpp"
#include "batch/utilities.hpp"
#include "core/files.hpp"
#include "program/runner.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t longest_sourced_file = std::size_t{1} << 20U;
// What conda's hook prints, for our purposes: a command that only this follower knows.
constexpr std::string_view conda_hook = "@conda-hook";

bool is_module_setup(const std::string& path) {
    const std::string lower = to_lower(path);
    return (contains(lower, "lmod") || contains(lower, "modules")) && file_name(parent_path(path)) == "init";
}

// Named under /etc, and really a file that only root can replace. Links from there to /usr or /opt are usual.
bool is_system_file(const std::string& path, const std::string& home) {
    const std::string real = is_inside(path, "/etc") ? real_path(path).value_or("") : "";
    if (real.empty() || (home != "/" && is_inside(real, home)) ||
        (contains(path, "/../") && !is_inside(real, "/etc"))) {
        return false;
    }
    for (std::string part = real; part != "/"; part = parent_path(part)) {
        struct stat status {};
        if (stat(part.c_str(), &status) != 0 || status.st_uid != 0 || (status.st_mode & S_IWOTH) != 0) {
            return false;
        }
    }
    return true;
}

// Unlike a command, a sourced file need not be executable.
std::string find_sourced(const std::string& name, const Environment& environment,
                         const std::string& directory) {
    for (const std::string& folder : contains(name, "/") ? Strings{} : environment.list("PATH")) {
        if (std::string path = join_path(join_path(directory, folder), name);
            exists(path) && !is_directory(path)) {
            return path;
        }
    }
    return join_path(directory, name);
}

// P, for P/bin/conda or P/condabin/conda.
std::string root_of_program(const std::string& name, const Environment& environment,
                            const std::string& directory) {
    const auto path = find_program(name, environment, directory);
    return path ? parent_path(parent_path(real_path(*path).value_or(*path))) : "";
}

}  // namespace

void Shell::apply(const Effect& effect) {
    variables_.exported = effect.environment;
    for (const std::string& name : effect.functions) {
        if (name == "conda") {
            has_conda_ = true;
        } else if (name != "module" && name != "ml") {
            functions_.insert(name);
        }
    }
    if (effect.is_unknown) {
        progress_->reading.stopped_at_preview = true;
        stop(effect.why_unknown);
    } else if (!effect.lines.empty()) {
        run_text(effect.lines, "");
    }
}

Outcome Shell::module(const Strings& words) {
    if (!has_module_ || !std::ranges::all_of(words, is_known)) {
        return stop(has_module_ ? "the modules are known only when the script runs"
                                : "this shell has no `module`");
    }
    // Other users can read the arguments of the module command.
    if (std::ranges::any_of(words, [this](const std::string& word) {
            return contains(word, "=") && !contains(literals_, word);
        })) {
        return stop("a module is given a variable's value, which may be a secret");
    }
    Strings arguments(words.begin() + 1, words.end());
    constexpr std::string_view verbs =
        "load add try-load unload rm del swap switch sw purge reset restore use unuse";
    const auto is_plain = [](const std::string& word) { return !word.starts_with('-'); };
    const auto verb = std::ranges::find_if(arguments, is_plain);
    const bool has_verb = verb != arguments.end() && is_one_of(*verb, verbs);
    // Other verbs may write files or run the user's scripts.
    if (!has_verb && words[0] == "ml" && std::ranges::all_of(arguments, is_plain)) {
        arguments.insert(arguments.begin(), "load");
    } else if (!has_verb) {
        return stop(fmt::format("`{}` is used in a way that is not followed", words[0]));
    } else if (*verb == "use" || *verb == "unuse") {
        std::transform(verb + 1, arguments.end(), verb + 1, [&](const std::string& word) {
            return is_plain(word) ? join_path(directory_, word) : word;
        });
    }
    const Result<Effect> effect = progress_->tools.module(arguments, variables_.exported);
    if (!effect) {
        return stop(fmt::format("`{}` fails here", words[0]));
    }
    apply(*effect);
    std::ranges::copy(variables_.exported.list("_LMFILES_"), std::back_inserter(progress_->reading.places));
    return {};
}

Outcome Shell::activate(const Result<Activation>& activation) {
    if (!activation) {
        return stop(activation.error().message);
    }
    progress_->reading.places.push_back(activation->prefix);
    variables_.exported = activation->environment;
    python_is_uncertain_ = false;
    for (const std::string& script : activation->scripts) {
        source_file(script, {});
    }
    run_text(activation->added, "");
    return {};
}

std::string Shell::conda_output(const Strings& words) {
    const std::string name = file_name(words[0]);
    if (!is_one_of(name, "conda mamba micromamba") || !std::ranges::all_of(words, is_known)) {
        return "";
    }
    const Environment& environment = variables_.exported;
    std::string root = name != "conda"    ? environment.get("MAMBA_ROOT_PREFIX")
                       : words[0] == name ? conda_root_
                                          : "";
    root = root.empty() && name == "conda" ? root_of_program(words[0], environment, directory_) : root;
    if (root.empty() || (name == "conda" && !is_directory(root + "/conda-meta"))) {
        return "";
    }
    progress_->reading.places.push_back(root);
    if (words.size() == 3 && words[1] == "info" && words[2] == "--base") {
        return root;
    }
    return contains(words, "hook") ? fmt::format("{} {} {}", conda_hook, shell_quote(root), name) : "";
}

Outcome Shell::conda(const Strings& words) {
    if (program::names_runner(words)) {
        Strings line = words;
        // conda's shell function calls the program of its own installation.
        line[0] =
            has_conda_ && line[0] == "conda" && exists(conda_root_ + "/bin/conda") && !conda_root_.empty()
                ? conda_root_ + "/bin/conda"
                : line[0];
        return run_program(line);
    }
    if (words[0] == conda_hook && words.size() == 3) {
        has_conda_ = true;
        conda_root_ = words[2] == "conda" || conda_root_.empty() ? words[1] : conda_root_;
        python_is_uncertain_ = python_is_uncertain_ || words[2] == "conda";
        return {};
    }
    if (words[0] == "deactivate" && path_before_venv_) {
        variables_.set("PATH", *std::exchange(path_before_venv_, std::nullopt));
        variables_.unset("VIRTUAL_ENV");
        return {};
    }
    if (words.size() == 2 && words[1] == "deactivate") {
        python_is_uncertain_ = true;
        return {};
    }
    if (words.size() < 2 || words.size() > 3 || words[1] != "activate" || !is_known(words.back())) {
        return stop(named(words[0]) + " is used in a way that is not followed");
    }
    if (!has_conda_) {
        // No program can change its caller's variables, so the script goes on with those it has.
        progress_->remark =
            fmt::format("`{} activate` on line {} does nothing, since {} is not set up in this shell",
                        words[0], place_.line, words[0]);
        return {false};
    }
    const Environment& environment = variables_.exported;
    const std::string root =
        !conda_root_.empty()
            ? conda_root_
            : root_of_program(environment.find("CONDA_EXE").value_or("conda"), environment, directory_);
    return activate(activate_conda(words.size() > 2 ? words[2] : "base", root, environment, directory_));
}

Outcome Shell::source_file(const std::string& path, const Strings& arguments) {
    const Result<std::string> text = read_script(path, longest_sourced_file);
    if (!text || text->size() == longest_sourced_file || contains(progress_->written, file_name(path))) {
        return stop(text ? "the sourced file is too long, or is written by the script"
                         : "the sourced file cannot be read");
    }
    const Strings outer = variables_.arguments;
    const bool was_sourced = std::exchange(in_sourced_file_, true);
    const std::string outer_source = variables_.find("BASH_SOURCE").value_or("");
    if (!arguments.empty()) {
        variables_.arguments.resize(1);
        std::ranges::copy(arguments, std::back_inserter(variables_.arguments));
    }
    variables_.set("BASH_SOURCE", path);
    Outcome outcome = run_text(*text, path);
    variables_.set("BASH_SOURCE", outer_source);
    variables_.arguments = outer;
    in_sourced_file_ = was_sourced;
    flow_ = flow_ == Flow::returned ? Flow::on : flow_;
    return outcome;
}

Outcome Shell::source_system_file(const std::string& path) {
    const Environment& environment = variables_.exported;
    const Strings folders = environment.list("PATH");
    const Result<Effect> effect = progress_->tools.source_system_file(path, environment);
    if (!effect) {
        return stop(path + " fails here");
    }
    apply(*effect);
    if (!std::ranges::all_of(folders, [now = environment.list("PATH")](const std::string& folder) {
            return contains(now, folder);
        })) {
        progress_->remark =
            path + " resets PATH, as it does under `bash -l`; srun brings the profile's folders back";
    }
    has_module_ =
        has_module_ || environment.has("BASH_FUNC_module%%") || is_module_setup(environment.get("BASH_ENV"));
    return {};
}

Outcome Shell::source(const Strings& words) {
    if (words.size() < 2 || !std::ranges::all_of(words, is_known)) {
        return stop("the sourced file is known only when the script runs");
    }
    const Environment& environment = variables_.exported;
    const std::string path = find_sourced(words[1], environment, directory_);
    progress_->reading.places.push_back(path);
    if (is_venv_script(path)) {
        // Activating one venv leaves another, and with it whatever was put on PATH since.
        variables_.set("PATH", path_before_venv_.value_or(environment.get("PATH")));
        path_before_venv_ = environment.get("PATH");
        return activate(activate_venv(path, environment));
    }
    if (const std::string root = conda_root_of(path); !root.empty()) {
        has_conda_ = true;
        conda_root_ = root;
        // With no argument of its own, bin/activate sees the script's.
        const std::string name = words.size() > 2 ? words[2] : variables_.find("1").value_or("base");
        return path.ends_with("activate") ? conda({"conda", "activate", name}) : Outcome{};
    }
    if (is_module_setup(path) && exists(path)) {
        has_module_ = true;
        return {};
    }
    if (is_bash_ && is_system_file(path, environment.get("HOME"))) {
        return source_system_file(path);
    }
    if (is_inside(path, "/etc")) {
        progress_->reading.places.push_back(real_path(path).value_or(path));
    }
    return source_file(path, {words.begin() + 2, words.end()});
}

void Shell::read_startup_files(bool is_login) {
    const Environment environment = variables_.exported;
    for (const auto& [name, value] : environment.variables()) {
        if (is_bash_ && name.starts_with("BASH_FUNC_")) {
            const std::string function = name.substr(10, name.find_first_of("%(") - 10);
            has_module_ = has_module_ || function == "module";
            apply(Effect{environment, {function}});
        }
    }
    if (is_login) {
        source({".", "/etc/profile"});
        for (const char* name : {".bash_profile", ".bash_login", ".profile"}) {
            if (const std::string path = join_path(environment.get("HOME"), name);
                goes_on() && exists(path)) {
                source({".", path});
                break;
            }
        }
    }
    if (const std::string path = variables_.exported.get("BASH_ENV"); is_bash_ && goes_on() && exists(path)) {
        source({".", path});
    }
}

}  // namespace torch_env::batch
