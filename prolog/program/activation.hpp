// Where conda's environments are, and what entering an environment does to the variables. No script is run.
#pragma once

#include <string>

#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env::program {

// Whether the variable bears on which Python runs, or on what it loads.
bool steers_python(std::string_view name);
// Those of the shell scripts that may change such a variable, or bring in other lines.
Strings steering(Strings scripts);

// With ~, ~user, $NAME and ${NAME} replaced, for a path that no shell has seen.
std::string expand_path(std::string_view path, const Environment& environment);
// Absolute, and without "." or a last slash. Links stay, since the nodes may resolve them otherwise.
std::string tidy_path(const std::string& directory, const std::string& path);
bool is_same_folder(const std::string& one, const std::string& other);

bool is_venv(const std::string& folder);
bool is_conda_prefix(const std::string& folder);

// P, for a P/bin/conda or P/condabin/conda that may be a link.
std::string installation_of_conda(const std::string& program);
// The installations of conda, mamba and micromamba that the variables name, or that are in the usual places.
Strings conda_roots(const Environment& environment);
// The files of settings that they read, and that exist.
Strings conda_settings(const Strings& roots, const Environment& environment);
// The entries of that list in one of them, written as a block or in brackets.
Strings envs_dirs_in(const std::string& file);
// The folders in which these installations look for an environment's name.
Strings conda_folders(const Strings& roots, const Environment& environment);
// conda lists all that it has made, also in folders that settings unknown to us name.
Strings listed_by_conda(const Environment& environment);
// Each different one, those in conda's folders first.
Strings conda_environments_named(const std::string& name, const Strings& roots,
                                 const Environment& environment);

// From packages, and from `conda env config vars set`.
Patch conda_variables(const std::string& prefix);
// What a shell is to source as it leaves the active conda environment, if any, for this one.
Strings conda_scripts(const std::string& prefix, const Environment& environment);

// The environment that `conda deactivate` goes back to. Empty if there is none.
std::string conda_environment_below(const Environment& environment);
void leave_conda(Environment& environment);
// As CONDA_DEFAULT_ENV has it.
std::string conda_name_of(const std::string& prefix);

void enter_venv(const std::string& prefix, Environment& environment);
void enter_conda(const std::string& prefix, const std::string& name, Environment& environment);

}  // namespace torch_env::program
