#include "program/from_folders.hpp"

#include "core/files.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"

namespace torch_env::program {
std::optional<Interpreter> interpreter_from_folders(const Program& program, const Environment& environment,
                                                    const std::string& machine) {
    const Environment inner = program.environment(environment);
    Interpreter interpreter{.executable = join_path(program.directory, program.interpreter)};
    interpreter.prefix = parent_path(parent_path(interpreter.executable));
    const Strings sites = site_folders(interpreter.prefix);
    const bool has_plain_path = !inner.has("PYTHONHOME") && !contains(program.flags, "-I") &&
                                !contains(program.flags, "-E") && !contains(program.flags, "-S");
    if (sites.size() != 1 || program.wrapped || !has_plain_path) {
        return std::nullopt;
    }
    const std::string library = file_name(parent_path(sites.front()));  // python3.11
    interpreter.kind = is_venv(interpreter.prefix)           ? EnvironmentKind::venv
                       : is_conda_prefix(interpreter.prefix) ? EnvironmentKind::conda
                                                             : EnvironmentKind::system;
    interpreter.version = Version::of(library.substr(6));
    interpreter.extension_suffixes = {
        fmt::format(".cpython-{}-{}-linux-gnu.so", replace_all(library.substr(6), ".", ""),
                    machine == "ppc64le" ? "powerpc64le" : machine),
        ".abi3.so", ".so"};
    for (const std::string& folder : inner.list("PYTHONPATH")) {
        interpreter.path.push_back(join_path(program.directory, folder));
    }
    if (interpreter.kind != EnvironmentKind::venv && inner.get("PYTHONNOUSERSITE").empty() &&
        !contains(program.flags, "-s")) {
        const std::string base = inner.find("PYTHONUSERBASE").value_or(inner.get("HOME") + "/.local");
        interpreter.path.push_back(fmt::format("{}/lib/{}/site-packages", base, library));
    }
    interpreter.path.push_back(sites.front());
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
