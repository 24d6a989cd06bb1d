// What ld.so knows of the machine that it runs on. A value, so that another node can be judged from here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/text.hpp"
#include "core/version.hpp"

namespace torch_env::loader {

struct Host {
    int machine = 0;  // an ELF e_machine value
    std::uint64_t page_size = 4096;
    Version glibc;
    std::string loader_path;  // ld.so itself
    std::string cache_file;   // empty: none
    std::string preload_file;
    Strings default_folders;
    Strings hwcaps;         // names under glibc-hwcaps/, the best first
    Strings legacy_hwcaps;  // subfolders such as tls/haswell, which glibc searched before 2.37
    std::string lib_token;  // what $LIB stands for
    std::string platform_token;
    std::optional<std::uint64_t> address_limit;  // RLIMIT_AS, in bytes

    static Host local();

    // What ld.so tries inside each folder before the folder itself, in order.
    Strings subfolders() const;

    // This machine under another ld.so, as in Nix, Gentoo Prefix or EESSI. Each has its own folders and
    // cache.
    Host with_loader(const std::string& path) const;
};

// "x86_64", "aarch64"
std::string machine_name(int machine);

}  // namespace torch_env::loader
