// What we did to a job's environment, kept in that environment, so that an inner step can take it back and
// work it out afresh instead of mistaking it for the user's.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/environment.hpp"
#include "profile/loan.hpp"

namespace torch_env::profile {

struct Record {
    struct Edit {
        std::optional<std::string> before;
        std::optional<std::string> after;
    };

    std::string profile;
    Strings modules;                    // and scripts: those that we loaded, not the user
    std::map<std::string, Edit> edits;  // made outside any module

    std::map<std::string, Strings> folders;  // that those modules put on PATH and LD_LIBRARY_PATH
    bool on_submit_host = false;             // for salloc's shell: a node may have other modules
    Loan loan;                               // its modules are not among those above

    // Empty if there is none, or if it is damaged.
    static Record read(const Environment& environment);
    void write(Environment& environment) const;

    void add_edits(const Environment& before, const Environment& after);
    // Leaves alone what the user has changed since.
    void undo_edits(Environment& environment) const;

    void add_folders(const Environment& before, const Environment& after);
    // `bash -l`, or an assignment, can drop them while the modules still count as loaded.
    void restore_folders(Environment& environment) const;
};

// Makes `environment` equal to `changed`, and adds the difference to its record.
void amend(Environment& environment, const Environment& changed);

}  // namespace torch_env::profile
