// Which wheel or conda package a file belongs to, from the records that the installers keep.
#pragma once

#include <optional>
#include <string>

#include "loader/system.hpp"
#include "program/interpreter.hpp"

namespace torch_env::torch {

struct Owner {
    bool conda = false;  // else a wheel
    std::string name;
    std::string version;
    std::string path;  // where it put the file

    std::string str() const {
        return fmt::format("{}{} {}", conda ? "conda package " : "wheel ", name, version);
    }
};

// The conda-meta file of a package in the environment that holds `path`.
std::optional<std::string> conda_record(loader::System& system, const std::string& path,
                                        std::string_view package);
// That package, as the file's name gives it.
std::optional<Owner> conda_package(loader::System& system, const std::string& path, std::string_view package);

// These two may read every record, so they are for reports only. The file need not exist any more.
std::optional<Owner> owner_of(loader::System& system, const program::Interpreter& interpreter,
                              const std::string& path);
std::optional<Owner> owner_of_name(loader::System& system, const program::Interpreter& interpreter,
                                   const std::string& name);

}  // namespace torch_env::torch
