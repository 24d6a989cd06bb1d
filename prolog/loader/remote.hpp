// Another machine's own libraries, as a description: enough for the model to judge that machine from here.
#pragma once

#include <map>
#include <string>

#include "loader/elf_file.hpp"
#include "loader/host.hpp"

namespace torch_env::loader {

class System;

struct Remote {
    struct Library {
        std::string real_path;
        std::string soname;
        std::string search_path;  // its RUNPATH or RPATH
        Strings needed;
        Strings versions;  // those that it defines
    };

    Host host;
    std::map<std::string, std::string> folders;  // the system's, and what each is with links resolved
    std::map<std::string, std::string> cache;    // the path for each name
    std::map<std::string, Library> libraries;    // by path, in a resolved folder

    // Whether the description, and not our own file system, answers for this file.
    bool covers(const std::string& path) const;
    const Library* find(const std::string& path) const;
    ElfFile file(const std::string& path) const;
    Strings names_in(const std::string& folder) const;
};

// The machine that `system` reads, for others to judge.
Remote describe_system(System& system);

}  // namespace torch_env::loader
