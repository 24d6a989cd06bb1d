// The parts of an ELF file that ld.so reads. Any content is safe to open: every access is checked.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "core/version.hpp"

namespace torch_env::loader {

class SymbolTable;

enum class Defect {
    none,
    absent,  // also a dangling link
    denied,
    link_loop,  // ld.so gives up the search path that it is in, and goes on to the next
    foreign,    // for another machine or word size
    broken,     // empty, cut short, not ELF, a folder: this ends ld.so's search
    unread,     // our own failure, which says nothing of the file
};

struct Segment {
    std::uint64_t address = 0;
    std::uint64_t offset = 0;
    std::uint64_t file_size = 0;
    std::uint64_t memory_size = 0;
};

struct VersionNeed {
    std::string file;
    std::string name;
    bool weak = false;
};

struct ElfFile {
    Defect defect = Defect::none;
    std::string problem;  // completes "the file ...": "is empty"

    int machine = 0;
    dev_t device = 0;
    ino_t inode = 0;
    std::uint64_t size = 0;
    bool is_program = false;
    bool executable_stack = false;
    bool on_noexec_mount = false;
    bool binds_now = false;
    bool skips_default_folders = false;

    std::string interpreter;
    std::string soname;
    Strings needed;
    std::optional<std::string> rpath;  // unset where there is a runpath, which overrides it
    std::optional<std::string> runpath;
    std::vector<Segment> segments;
    std::vector<VersionNeed> version_needs;
    Strings versions;  // those that it defines
    std::shared_ptr<const SymbolTable> symbols;

    bool usable() const { return defect == Defect::none; }
    // Whether ld.so takes it and looks no further, even if it then fails.
    bool ends_search() const { return usable() || defect == Defect::broken || defect == Defect::unread; }
    // The highest X among the defined versions named PREFIX_X, for a prefix such as "GLIBCXX".
    std::optional<Version> highest_version(std::string_view prefix) const;
    std::optional<Version> highest_version_needed(std::string_view prefix) const;
};

// One path lookup. `machine` is the e_machine that the file must have.
ElfFile read_elf(const std::string& path, int machine);

}  // namespace torch_env::loader
