// What a line that makes a venv changes. Jobs make theirs on every run, though it is there after the first.
#include <algorithm>

#include "batch/activation.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/packages.hpp"

namespace torch_env::batch {
namespace {

// With all that `python -m venv` would put back.
bool is_whole(const std::string& venv) {
    const Strings sites = program::site_folders(venv);
    const std::string python = sites.size() == 1 ? file_name(parent_path(sites[0])) : "";
    const auto has = [&venv](const std::string& name) { return exists(venv + "/bin/" + name); };
    return !python.empty() && std::ranges::all_of(Strings{python, "python3", "pip", "pip3"}, has) &&
           (exists(sites[0] + "/setuptools") || Version::parse(python.substr(6)) >= Version{{3, 12}});
}

// It keeps the packages of a venv that is there, and writes its settings and `activate` anew.
bool is_made_already(const Shell& shell, const program::Program& program, const std::string& venv) {
    if (program.target.text != "venv" || !program::is_venv(venv) || shell.changes.touches_inside(venv) ||
        real_path(venv + "/bin/python").value_or("") != real_path(program.interpreter).value_or("/") ||
        !is_whole(venv) || !contains(read_file(venv + "/pyvenv.cfg").value_or(""), "site-packages = false")) {
        return false;
    }
    const VenvScript script = read_venv_script(venv + "/bin/activate", shell.progress->start.environment);
    return !script.is_edited && script.made_at == program::tidy_path("", venv) && looks_at(shell, venv);
}

}  // namespace

void make_venv(Shell& shell, const program::Program& program, const Values& arguments) {
    for (const Value& word : arguments) {
        const Value path = path_of(shell, word);
        const bool is_idle =
            arguments.size() == 1 && path.is_known() && is_made_already(shell, program, path.raw());
        if (!is_idle && !word.raw().starts_with('-') && !is_executable_file(path.raw())) {
            note_write(shell, word);
        }
    }
}

}  // namespace torch_env::batch
