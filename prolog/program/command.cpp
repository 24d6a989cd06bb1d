#include "program/command.hpp"

#include "core/files.hpp"
#include "program/at_hand.hpp"
#include "program/prefix.hpp"
#include "program/python_line.hpp"
#include "program/runner.hpp"
#include "program/shebang.hpp"

namespace torch_env::program {
namespace {

// Prefixes and #! lines, one inside another.
constexpr int depth_limit = 12;
constexpr std::size_t head_size = 8192;

constexpr std::string_view runtimes =
    "apptainer singularity shifter enroot podman podman-hpc docker ch-run sarus";
constexpr std::string_view shells = "sh bash dash zsh ksh csh tcsh fish";
constexpr std::string_view interactive_tools =
    "ipython ipython3 IPython ipykernel ipykernel_launcher notebook nbclassic marimo batchspawner "
    "batchspawner-singleuser pdb ipdb code code-server tmux screen sshd xterm";
// Often written in Python, but their own interpreter is not the one that they run the job in.
constexpr std::string_view environment_managers =
    "conda mamba micromamba poetry pipenv pdm hatch pipx spack tox";

bool is_interactive_tool(std::string_view name) {
    return is_one_of(name, interactive_tools) || (name.starts_with("jupyter") && !name.ends_with(".py"));
}

bool is_interactive_shell(const Strings& words) {
    if (!is_one_of(file_name(words.front()), shells)) {
        return false;
    }
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (words[i] == "--rcfile" || words[i] == "--init-file") {
            ++i;
        } else if (!words[i].starts_with('-') || (!words[i].starts_with("--") && contains(words[i], "c"))) {
            return false;
        }
    }
    return true;
}

// Slurm's container plugins leave the command as it is, and run it in the image.
std::optional<std::string> runtime_of_step(const Environment& environment) {
    for (const auto& [name, value] : environment.variables()) {
        for (const char* option : {"pyxis_container_image", "pyxis_container_name", "pyxis_environment"}) {
            if (contains(name, "SLURM_SPANK") && name.ends_with(option)) {
                return "pyxis";
            }
        }
    }
    return environment.has("SLURM_CONTAINER") ? std::optional<std::string>("Slurm's --container")
                                              : std::nullopt;
}

std::optional<std::string> runtime_named_in(std::string_view script) {
    const Strings known = split(runtimes, ' ');
    for (const std::string& line : split_lines(to_lower(script))) {
        if (trim(line).starts_with('#')) {
            continue;
        }
        for (const std::string& runtime : known) {
            if (contains(line, runtime + " ") || contains(line, runtime + "_") ||
                contains(line, runtime + "\"")) {
                return runtime;
            }
        }
    }
    return std::nullopt;
}

void set_container(Program& program, Container container) {
    program.kind = Kind::container;
    program.reason = fmt::format("the program runs in a container ({})", container.runtime);
    program.container = std::move(container);
}

void set_fault(Program& program, Fault fault, std::string reason) {
    program.kind = fault == Fault::no_shebang ? Kind::unknown : Kind::not_found;
    program.fault = fault;
    program.reason = std::move(reason);
}

void set_not_found(Program& program, const std::string& word, const std::string& script) {
    const std::string path = join_path(program.directory, word);
    if (script.empty() && !exists(path)) {
        program.name = before_arguments(word);
    }
    if (!script.empty()) {
        const bool has_return = word.ends_with('\r');
        set_fault(program, has_return ? Fault::carriage_return : Fault::no_interpreter,
                  has_return ? fmt::format("the #! line of {} ends with a carriage return", script)
                             : fmt::format("the #! line of {} names {}, which is not found", script, word));
        program.path = script;
    } else if (!is_python_command(file_name(word)) && !word.ends_with(".py")) {
        // Slurm may have a use for it, as with --multi-prog. If not, exec's own error is quick and clear.
        program.path.clear();
        program.reason =
            fmt::format("{} is not a program that can be found from here", shell_quote(program.name));
    } else if (exists(path) && !is_directory(path)) {
        program.path = path;
        set_fault(program, Fault::not_executable, fmt::format("{} is not executable", word));
    } else {
        program.path.clear();
        set_fault(program, Fault::missing,
                  fmt::format("{} is not {}", shell_quote(program.name),
                              contains(program.name, "/") ? "a program that exists" : "on PATH"));
    }
}

// What an absent Python or launcher was meant to run tells which environment was meant.
void note_intended_target(Program& program, const Strings& words) {
    Program intended{.target = {Target::Type::script, words.front(), {words.begin() + 1, words.end()}}};
    if (is_python_name(file_name(words.front()))) {
        read_python_arguments(Strings(intended.target.arguments), intended);
    }
    program.target = intended.target;
    program.launcher = find_launcher(program.target, {});
}

// Such a script lies among the user's files, but they did not write it.
bool is_version_managers_shim(const std::string& path, std::string_view head) {
    return file_name(parent_path(path)) == "shims" &&
           (contains(head, "pyenv") || contains(head, "asdf") || contains(head, "mise"));
}

void set_python(Program& program, const std::string& path, std::string_view head, const Strings& words,
                const Environment& environment) {
    const bool is_script = head.starts_with("#!");
    if (const auto runtime = is_script ? runtime_named_in(head) : std::nullopt) {
        set_container(program, {*runtime});
        return;
    }
    program.kind = Kind::python;
    program.interpreter = path;
    program.wrapped = is_script && !is_version_managers_shim(path, head);
    read_python_arguments({words.begin() + 1, words.end()}, program);
    program.launcher = find_launcher(program.target, environment);
    // Python's own `code` is no package, so one with modules is the user's.
    program.interactive =
        program.interactive ||
        (is_interactive_tool(tool_name(program.target)) && !program.target.text.starts_with("code.")) ||
        !environment.get("PYTHONINSPECT").empty();
}

// A shim of pyenv's or asdf's for a launcher stands for the launcher in the Python that the shims choose.
std::optional<Strings> through_shim(const std::string& path, const Strings& words) {
    const std::string folder = parent_path(path);
    const auto launcher = find_launcher({Target::Type::script, path, {words.begin() + 1, words.end()}}, {});
    if (file_name(folder) != "shims" || !launcher) {
        return std::nullopt;
    }
    Strings direct{join_path(folder, "python"), "-m", launcher->module};
    direct.insert(direct.end(), words.begin() + 1, words.end());
    return direct;
}

// One of our own, in shims/in-image. Its command line still says whether it is a launcher or a prompt.
void set_image_shim(Program& program, const std::string& path, const Strings& words,
                    const Environment& environment) {
    set_container(program, {"the profile's image"});
    if (is_python_name(file_name(path))) {
        read_python_arguments({words.begin() + 1, words.end()}, program);
    } else {
        program.target = {Target::Type::script, path, {words.begin() + 1, words.end()}};
    }
    program.launcher = find_launcher(program.target, environment);
    program.interactive = program.interactive || is_interactive_tool(tool_name(program.target));
}

// Looks at the file that `words` names. Returns the words that run next, if it hands over to another program.
std::optional<Strings> examine(const std::string& path, const Strings& words, const Environment& environment,
                               Program& program) {
    const std::string name = file_name(path);
    if (is_one_of(name, runtimes)) {
        set_container(program, {name, {words.begin() + 1, words.end()}});
        return std::nullopt;
    }
    if (parent_path(path).ends_with("/shims/in-image")) {
        set_image_shim(program, path, words, environment);
        return std::nullopt;
    }
    program.interactive = is_interactive_tool(name) || is_interactive_shell(words);
    if (is_one_of(name, shells) || is_one_of(name, environment_managers)) {
        return std::nullopt;
    }
    const std::string head = read_file(path, head_size).value_or("");
    const bool is_binary = contains(head, std::string_view("\0", 1));
    Strings next = shebang_words(head, path);
    if (is_python_name(name) ? is_binary || head.empty() || !next.empty()
                             : is_binary && is_python_name(file_name(real_path(path).value_or("")))) {
        set_python(program, path, head, words, environment);
        return std::nullopt;
    }
    if (next.empty()) {
        if (name.ends_with(".py") && !head.empty()) {
            set_fault(program, Fault::no_shebang, fmt::format("{} does not begin with a #! line", path));
        }
        return std::nullopt;
    }
    if (auto direct = through_shim(path, words)) {
        return direct;
    }
    if (const auto runtime = contains(launcher_scripts(), name) ? runtime_named_in(head) : std::nullopt) {
        set_container(program, {*runtime});
        return std::nullopt;
    }
    next.push_back(path);
    next.insert(next.end(), words.begin() + 1, words.end());
    return next;
}

}  // namespace

Environment Program::environment(const Environment& outer) const {
    Environment inner = clears_environment ? Environment() : outer;
    inner.apply(environment_changes);
    return inner;
}

Program identify(const Strings& command, const Environment& environment, const std::string& directory) {
    Program program{.directory = directory};
    if (const auto runtime = runtime_of_step(environment)) {
        set_container(program, {*runtime});
        return program;
    }
    std::string script;  // whose #! line we are following
    std::optional<Strings> words = command.empty() ? std::nullopt : std::optional(command);
    for (int depth = 0; words && depth < depth_limit; ++depth) {
        if (auto rest = strip_prefix(*words, program)) {
            words = std::move(rest);
            continue;
        }
        const Environment inner = program.environment(environment);
        const std::string word = words->front();
        auto path = find_program(word, inner, program.directory);
        // Slurm, unlike a shell, also looks in the working directory.
        path = path || depth > 0 ? path : find_program("./" + word, inner, program.directory);
        if (script.empty()) {
            program.name = word;
            program.path = path.value_or("");
        }
        if (!runner_name(*words).empty()) {
            words = through_runner(*words, path.value_or(""), inner, program);
            script.clear();
            continue;
        }
        if (!path) {
            set_not_found(program, word, script);
            if (program.kind == Kind::not_found) {
                note_intended_target(program, *words);
            } else if (const auto module = module_of_command_at_hand(program, inner)) {
                set_fault(program, Fault::missing, shell_quote(program.name) + " is not on PATH");
                program.target = {Target::Type::module, *module, {words->begin() + 1, words->end()}};
            }
            return program;
        }
        const bool was_interactive = program.interactive;
        words = examine(*path, *words, inner, program);
        program.interactive = program.interactive || was_interactive;
        script = *path;
    }
    if (program.kind == Kind::unknown && program.reason.empty()) {
        program.reason =
            fmt::format("{} is not a Python command", command.empty() ? "the job" : file_name(program.name));
    }
    return program;
}

Program python_on_path(const Environment& environment, const std::string& directory) {
    const Program python = identify({"python", "--version"}, environment, directory);
    return python.kind == Kind::not_found ? identify({"python3", "--version"}, environment, directory)
                                          : python;
}

}  // namespace torch_env::program
