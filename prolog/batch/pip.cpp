// What a line that runs pip may change, and whether there is a pip for it to run.
#include <algorithm>
#include <array>

#include "batch/pip_line.hpp"
#include "core/files.hpp"
#include "program/packages.hpp"
#include "program/python_line.hpp"
#include "program/well_known.hpp"

namespace torch_env::batch {
namespace {

// Whether its options or settings send the packages to another place than its own environment.
bool is_redirected(const Shell& shell, const Strings& arguments) {
    const auto moves_it = [](const std::string& word) {
        return word.starts_with("-t") ||
               is_one_of(word.substr(0, word.find('=')), "--target --prefix --root --python");
    };
    const auto is_setting = [&shell](const char* name) {
        return shell.variables.passed_on(name).has_value();
    };
    return std::ranges::any_of(arguments, moves_it) ||
           std::ranges::any_of(std::array{"PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON", "PYTHONUSERBASE"},
                               is_setting);
}

// The venv whose pip the line means to run; empty if it may well mean another.
std::string venv_meant(const Shell& shell, const program::Program& program) {
    const Strings& arguments = program.target.arguments;
    if (program.runner) {
        return "";  // which may bring one
    }
    if (program::is_python_name(file_name(program.name))) {
        return program.target.type == program::Target::Type::module
                   ? parent_path(parent_path(program.interpreter))
                   : "";
    }
    const bool is_systems = program.kind == program::Kind::not_found || program.path.starts_with("/usr/bin/");
    return is_one_of(program.name, "pip pip3") && is_systems && !is_redirected(shell, arguments) &&
                   !contains(arguments, "download")
               ? shell.variables.passed_on("VIRTUAL_ENV").value_or("").shown()
               : "";
}

// As uv makes them. Only the files say so, so the reading goes on as if pip might work.
bool lacks_pip(const Shell& shell, const std::string& venv) {
    if (!program::is_venv(venv) || shell.changes.touches_inside(venv) ||
        contains(read_file(venv + "/pyvenv.cfg").value_or(""), "site-packages = true")) {
        return false;
    }
    Strings folders = split(shell.variables.passed_on("PYTHONPATH").value_or("").shown(), ':');
    std::ranges::copy(program::site_folders(venv), std::back_inserter(folders));
    return std::ranges::none_of(folders, [&shell](const std::string& folder) {
        return exists(path_of(shell, folder + "/pip").shown());
    });
}

// pip itself needs no other package, and any other is left alone if it is there already.
bool is_idle(const Shell& shell, const program::Program& program, const Asked& asked) {
    if (std::ranges::all_of(asked.requirements,
                            [](const std::string& one) { return program::requirement_name(one) == "pip"; })) {
        return true;
    }
    const std::string prefix = parent_path(parent_path(program.interpreter));
    const auto& are_satisfied = shell.progress->tools.are_satisfied;
    if (asked.replaces || !are_satisfied || program.kind != program::Kind::python || program.runner ||
        shell.changes.may_change_packages || shell.changes.may_add_files ||
        shell.changes.touches_inside(prefix + "/lib") || !unknown_to_python(shell).empty() ||
        !are_satisfied(program, environment_of(shell.variables, *shell.progress), asked.requirements)) {
        return false;
    }
    rest_on(shell, prefix);
    return true;
}

void note_installing(Shell& shell, const program::Program& program, const std::optional<Asked>& asked) {
    const Strings& arguments = program.target.arguments;
    Changes& changes = shell.changes;
    changes.may_change_data = changes.may_add_modules = changes.may_change_packages = true;
    const auto leaves_torch = [](const std::string& one) {
        return program::is_known_without_torch(program::requirement_name(one)) && !contains(one, "[");
    };
    if (asked && std::ranges::all_of(asked->requirements, leaves_torch)) {
        return;
    }
    // One that this host lacks can only be the system's, on the nodes.
    const bool is_absent = program.kind == program::Kind::not_found && !contains(program.name, "/");
    const std::string prefix = is_absent ? "/usr" : parent_path(parent_path(program.interpreter));
    if ((program.kind != program::Kind::python && !is_absent) || !is_directory(prefix + "/lib") ||
        is_redirected(shell, arguments)) {
        return changes.add_everything();
    }
    // Those of the system go elsewhere under its prefix, or to the user's own folder.
    changes.may_add_files = true;
    for (const char* folder : {"/lib", "/bin", "/local"}) {
        changes.add_packages(prefix + folder);
    }
    if (!exists(prefix + "/pyvenv.cfg") || contains(arguments, "--user")) {
        changes.add_packages(shell.variables.value("HOME") + "/.local");
    }
}

}  // namespace

bool run_pip(Shell& shell, const program::Program& program) {
    if (lacks_pip(shell, venv_meant(shell, program))) {
        note_mistake(shell, Mistake::Kind::no_pip, "", "");
    }
    const Strings& arguments = program.target.arguments;
    const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
    const auto verb = std::ranges::find_if_not(arguments, is_option);
    // Its settings can make a later line do more.
    shell.changes.may_add_files =
        shell.changes.may_add_files || (contains(arguments, "config") && contains(arguments, "set"));
    if (verb == arguments.end() || is_one_of(*verb, "list freeze show check config cache debug index")) {
        return true;
    }
    const std::optional<Asked> asked = read_install(shell, program);
    if (asked && asked->fault) {
        const Scope scope(*shell.progress);
        scope.at.place = asked->fault->place;
        note_mistake(shell, asked->fault->kind, asked->fault->path, asked->fault->as_written);
        return false;
    }
    if (!asked || !is_idle(shell, program, *asked)) {
        note_installing(shell, program, asked);
    }
    return true;
}

}  // namespace torch_env::batch
