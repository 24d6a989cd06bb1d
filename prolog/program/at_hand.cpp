#include "program/at_hand.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"
#include "program/pasting.hpp"
#include "program/python_line.hpp"
#include "program/shebang.hpp"

namespace torch_env::program {
namespace {

std::string top_level(std::string_view module) {
    return std::string(module.substr(0, module.find_first_of(".: \t;#")));
}

std::string script_folder_of(const Program& program) {
    const Target& target = program.python_code();
    return target.type == Target::Type::script ? parent_path(join_path(program.directory, target.text))
                                               : program.directory;
}

// `conda activate` alone fails in a batch script, whose shell has not read conda's functions.
std::string conda_activation(const std::string& prefix, Strings roots, const Environment& environment) {
    std::string activate = "conda activate " + path_word(prefix);
    roots.insert(roots.begin(),
                 {parent_path(parent_path(prefix)), parent_path(parent_path(environment.get("CONDA_EXE")))});
    for (const std::string& root : roots) {
        if (const std::string file = root + "/etc/profile.d/conda.sh";
            root.starts_with('/') && exists(file)) {
            return fmt::format("source {} && {}", path_word(file), activate);
        }
    }
    return activate;
}

Strings prefixes_at_hand(const Program& program, const Environment& environment) {
    Strings prefixes;
    for (const std::string& folder : {program.directory, script_folder_of(program)}) {
        prefixes.insert(prefixes.end(), {join_path(folder, ".venv"), join_path(folder, "venv")});
    }
    std::ranges::copy(listed_by_conda(environment), std::back_inserter(prefixes));
    for (const std::string& folder : conda_folders(conda_roots(environment), environment)) {
        for (const std::string& name : names_in(folder)) {
            prefixes.push_back(join_path(folder, name));
        }
    }
    return prefixes;
}

}  // namespace

std::optional<std::string> module_of_command_at_hand(const Program& program, const Environment& environment) {
    for (const std::string& prefix :
         contains(program.name, "/") ? Strings{} : prefixes_at_hand(program, environment)) {
        const std::string path = fmt::format("{}/bin/{}", prefix, program.name);
        const std::string head = is_executable_file(path) ? read_file(path, 1024).value_or("") : "";
        const Strings first = shebang_words(head, path);
        for (const std::string& line :
             first.empty() || !is_python_name(file_name(first[0])) ? Strings{} : split_lines(head)) {
            if (const Strings words = split(line, ' ');
                words.size() == 4 && words[0] == "from" && has_modules(prefix, {top_level(words[1])})) {
                return words[1];
            }
        }
    }
    return std::nullopt;
}

std::optional<ActiveEnvironment> other_active_environment(const Interpreter& interpreter,
                                                          const Environment& environment) {
    const std::string variable = environment.get("VIRTUAL_ENV").empty() ? "CONDA_PREFIX" : "VIRTUAL_ENV";
    const std::string prefix = environment.get(variable);
    const std::string python = join_path(prefix, "bin/python");
    if (prefix.empty() || is_same_folder(prefix, interpreter.prefix) || !is_executable_file(python)) {
        return std::nullopt;
    }
    return ActiveEnvironment{variable, prefix, python};
}

// An editable install shows only as its metadata.
bool has_modules(const std::string& prefix, Strings modules) {
    for (const std::string& site : site_folders(prefix)) {
        for (const std::string& name : names_in(site)) {
            std::erase(modules, name.substr(0, name.find_first_of(".-")));
        }
    }
    return modules.empty();
}

bool finds_nvcc(const Environment& environment) {
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
        if (const std::string home = environment.get(variable); !home.empty()) {
            return is_executable_file(home + "/bin/nvcc");
        }
    }
    return find_program("nvcc", environment, "") || is_executable_file("/usr/local/cuda/bin/nvcc");
}

std::optional<EnvironmentAtHand> environment_with(const Strings& modules, const Program& program,
                                                  const Environment& environment,
                                                  const std::string& current) {
    for (const std::string& prefix : prefixes_at_hand(program, environment)) {
        if (!is_executable_file(prefix + "/bin/python") || is_same_folder(prefix, current) ||
            !has_modules(prefix, modules)) {
            continue;
        }
        if (is_conda_prefix(prefix)) {
            return EnvironmentAtHand{prefix,
                                     conda_activation(prefix, listed_by_conda(environment), environment)};
        }
        if (exists(prefix + "/bin/activate")) {
            return EnvironmentAtHand{prefix, "source " + path_word(prefix + "/bin/activate")};
        }
    }
    return std::nullopt;
}

Strings modules_needed(const Interpreter& interpreter) {
    Strings modules;
    for (const Problem& problem : interpreter.script.problems) {
        if (problem.type == Problem::Type::missing_import &&
            (problem.certainty != Certainty::guarded || problem.subject == "torch")) {
            modules.push_back(top_level(problem.subject));
        }
    }
    for (const Import& import : interpreter.script.imports) {
        // What PYTHONPATH provides stays when the environment changes.
        const Strings own{interpreter.prefix, interpreter.base_prefix, interpreter.user_site};
        const auto holds_it = [&](const std::string& folder) { return is_inside(import.location, folder); };
        if (import.certainty != Certainty::guarded && std::ranges::any_of(own, holds_it)) {
            modules.push_back(import.name);
        }
    }
    return modules;
}

Strings modules_named(const Program& program) {
    const Target& target = program.python_code();
    const std::string file = join_path(program.directory, target.text);
    const std::string text = target.type == Target::Type::code     ? replace_all(target.text, "; ", "\n")
                             : target.type == Target::Type::module ? "import " + target.text
                                                                   : plain_text(file);
    Strings modules = program.launcher ? Strings{top_level(program.launcher->module)} : Strings{};
    for (const std::string& line : split_lines(text)) {
        const std::string code = line.substr(0, line.find_first_of("#;"));
        const bool is_from = code.starts_with("from ") && contains(code, " import ");
        for (const std::string& part : code.starts_with("import ") ? split(code.substr(7), ',')
                                       : is_from                   ? Strings{code.substr(5)}
                                                                   : Strings{}) {
            const std::string name = top_level(trim(part));
            const std::string own = join_path(script_folder_of(program), name);
            if (!name.empty() && !exists(own + ".py") && !is_directory(own)) {
                modules.push_back(name);
            }
        }
    }
    return modules;
}

}  // namespace torch_env::program
