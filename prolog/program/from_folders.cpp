#include "program/from_folders.hpp"

#include "core/files.hpp"
#include "program/packages.hpp"

namespace torch_env::program {
namespace {

// "python3.11". conda adds a link python3.1, for tools that misread 3.10.
std::string library_folder(const std::string& prefix) {
    Strings names = names_in(prefix + "/lib");
    std::erase_if(names, [&](const std::string& name) {
        const std::string path = fmt::format("{}/lib/{}", prefix, name);
        return !name.starts_with("python3.") || read_link(path) || !is_directory(path + "/site-packages");
    });
    return names.size() == 1 ? names.front() : "";
}

}  // namespace

std::optional<Interpreter> interpreter_from_folders(const Program& program, const Environment& environment,
                                                    const std::string& machine) {
    const Environment inner = program.environment(environment);
    Interpreter interpreter{.executable = join_path(program.directory, program.interpreter)};
    interpreter.prefix = parent_path(parent_path(interpreter.executable));
    const std::string library = library_folder(interpreter.prefix);
    const bool has_plain_path = !inner.has("PYTHONHOME") && !contains(program.flags, "-I") &&
                                !contains(program.flags, "-E") && !contains(program.flags, "-S");
    if (library.empty() || program.wrapped || !has_plain_path) {
        return std::nullopt;
    }
    const std::string settings = read_file(interpreter.prefix + "/pyvenv.cfg").value_or("");
    interpreter.kind = !settings.empty()                                  ? EnvironmentKind::venv
                       : is_directory(interpreter.prefix + "/conda-meta") ? EnvironmentKind::conda
                                                                          : EnvironmentKind::system;
    interpreter.version = Version::parse(library.substr(6)).value_or(Version{});
    interpreter.extension_suffixes = {
        fmt::format(".cpython-{}-{}-linux-gnu.so", replace_all(library.substr(6), ".", ""),
                    machine == "ppc64le" ? "powerpc64le" : machine),
        ".abi3.so", ".so"};
    for (const std::string& folder : inner.list("PYTHONPATH")) {
        interpreter.path.push_back(join_path(program.directory, folder));
    }
    if (settings.empty() && inner.get("PYTHONNOUSERSITE").empty() && !contains(program.flags, "-s")) {
        const std::string base = inner.find("PYTHONUSERBASE").value_or(inner.get("HOME") + "/.local");
        interpreter.path.push_back(fmt::format("{}/lib/{}/site-packages", base, library));
    }
    interpreter.path.push_back(fmt::format("{}/lib/{}/site-packages", interpreter.prefix, library));
    for (const std::string& folder : interpreter.path) {
        for (const std::string& name : names_in(folder)) {
            if (name == "torch" && !interpreter.torch) {
                interpreter.torch = {name, join_path(folder, name)};
            } else if (name.ends_with(".dist-info")) {
                interpreter.distributions.push_back(read_distribution(folder, name));
            }
        }
    }
    interpreter.script.not_read = "its Python does not run on this machine";
    return interpreter;
}

}  // namespace torch_env::program
