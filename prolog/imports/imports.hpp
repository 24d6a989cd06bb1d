// Really imports the job's installed packages, since no table could keep up with which works with which.
#pragma once

#include "core/check.hpp"
#include "job/job.hpp"

namespace torch_env::imports {

extern const Check package_import;

// For a command that is only looked at, and has nothing among `earlier` that explains a failure already.
// The imports run on this host. If the command's machine is a kind of node, they go without the system's
// libraries that those nodes lack.
Findings try_imports(const Job& command, const Findings& earlier);

// The first library that the user's code gives to torch's load_library, if it was built for another torch.
Findings check_opened_libraries(const Job& command, const Findings& earlier);

// Names the package behind an error that the table of cures knows, and puts its fix first.
void add_known_cures(const Job& command, Findings& findings);

// For a process whose standard error is not the terminal on which someone waits.
void show_progress_on_terminal();

}  // namespace torch_env::imports
