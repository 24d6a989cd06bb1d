#include "loader/host.hpp"

#include <elf.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/files.hpp"

// The headers of glibc 2.17 lack these.
#ifndef EM_RISCV
#define EM_RISCV 243
#endif
#if defined(__aarch64__) && !defined(HWCAP_ATOMICS)
#define HWCAP_ATOMICS (1 << 8)
#endif

namespace torch_env::loader {
namespace {

#if defined(__x86_64__)
// Returns the names of the legacy capabilities, the most important first.
Strings read_cpu(Host& host) {
    const bool v2 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
    const bool v3 = v2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
    const bool v4 = v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    for (const auto& [supported, name] : {std::pair{v4, "x86-64-v4"}, {v3, "x86-64-v3"}, {v2, "x86-64-v2"}}) {
        if (supported) {
            host.hwcaps.emplace_back(name);
        }
    }
    const bool intel = __builtin_cpu_is("intel");
    if (intel && v3) {
        host.platform_token = "haswell";
    }
    return intel && v4 ? Strings{"avx512_1", "x86_64"} : Strings{"x86_64"};
}
#elif defined(__aarch64__)
Strings read_cpu(Host& /*host*/) {
    return (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0 ? Strings{"atomics"} : Strings{};
}
#else
Strings read_cpu(Host& /*host*/) {
    return {};
}
#endif

// Every selection from `names` that keeps their order, from all of them down to the last alone.
Strings combinations(const Strings& names) {
    Strings folders;
    for (unsigned chosen = (1U << names.size()) - 1; chosen != 0; --chosen) {
        std::string folder;
        for (std::size_t i = 0; i < names.size(); ++i) {
            if ((chosen & (1U << (names.size() - 1 - i))) != 0) {
                folder = join_path(folder, names[i]);
            }
        }
        if (!contains(folders, folder)) {
            folders.push_back(folder);
        }
    }
    return folders;
}

int read_own_headers(dl_phdr_info* program, std::size_t /*size*/, void* result) {
    Host& host = *static_cast<Host*>(result);
    for (int i = 0; i < program->dlpi_phnum; ++i) {
        const ElfW(Phdr)& segment = program->dlpi_phdr[i];
        const ElfW(Addr) address = program->dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_INTERP) {
            host.loader_path = reinterpret_cast<const char*>(address);
        } else if (segment.p_type == PT_LOAD && segment.p_offset == 0) {
            host.machine = reinterpret_cast<const ElfW(Ehdr)*>(address)->e_machine;
        }
    }
    return 1;  // the program comes first, and is all that we want
}

bool is_path(std::string_view text) {
    return text.size() > 2 && text.starts_with('/') &&
           std::all_of(text.begin(), text.end(), [](char letter) { return letter > ' ' && letter <= '~'; });
}

// Those of the strings in a binary that are paths.
Strings paths_ending_with(std::string_view bytes, std::string_view ending) {
    const std::string terminated = fmt::format("{}{}", ending, '\0');
    Strings paths;
    for (std::size_t at = bytes.find(terminated); at != std::string_view::npos;
         at = bytes.find(terminated, at + 1)) {
        const std::size_t begin = bytes.rfind('\0', at) + 1;
        const std::string_view path = bytes.substr(begin, at + ending.size() - begin);
        if (is_path(path) && !contains(paths, path)) {
            paths.emplace_back(path);
        }
    }
    return paths;
}

}  // namespace

Host Host::local() {
    Host host;
    dl_iterate_phdr(read_own_headers, &host);
    host.page_size = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    host.glibc = Version::of(gnu_get_libc_version());
    host.cache_file = "/etc/ld.so.cache";
    host.preload_file = "/etc/ld.so.preload";
    host.default_folders = {"/lib64", "/usr/lib64"};
    host.lib_token = "lib64";
    if (const unsigned long platform = getauxval(AT_PLATFORM); platform != 0) {
        host.platform_token = reinterpret_cast<const char*>(platform);
    }
    Strings legacy = read_cpu(host);
    legacy.insert(legacy.begin(), {"tls", host.platform_token});
    host.legacy_hwcaps = combinations(legacy);
    if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        host.address_limit = limit.rlim_cur;
    }
    return host.with_loader(host.loader_path);
}

// These are fixed when glibc is built, and its ld.so has them as plain strings.
Host Host::with_loader(const std::string& path) const {
    Host host = *this;
    host.loader_path = path;
    const std::string bytes = read_file(path).value_or("");

    Strings folders = paths_ending_with(bytes, "/");
    std::erase_if(folders, [](const std::string& folder) { return !contains(folder, "/lib"); });
    for (std::string& folder : folders) {
        folder.pop_back();
    }
    if (!folders.empty()) {
        host.default_folders = folders;
        host.lib_token = folders.front().substr(folders.front().rfind("/lib") + 1);
    }
    for (const std::string& file : paths_ending_with(bytes, "/ld.so.cache")) {
        host.cache_file = file;
    }
    for (const std::string& file : paths_ending_with(bytes, "/ld.so.preload")) {
        host.preload_file = file;
    }
    host.glibc = Version::after(bytes, "release version ").value_or(glibc);
    return host;
}

Strings Host::subfolders() const {
    Strings folders;
    if (glibc >= Version{{2, 33}}) {
        for (const std::string& name : hwcaps) {
            folders.push_back("glibc-hwcaps/" + name);
        }
    }
    if (glibc < Version{{2, 37}}) {
        folders.insert(folders.end(), legacy_hwcaps.begin(), legacy_hwcaps.end());
    }
    return folders;
}

std::string machine_name(int machine) {
    const std::map<int, std::string> names = {{EM_X86_64, "x86_64"},  {EM_AARCH64, "aarch64"},
                                              {EM_PPC64, "ppc64le"},  {EM_RISCV, "riscv64"},
                                              {EM_386, "32-bit x86"}, {EM_ARM, "32-bit Arm"}};
    return names.contains(machine) ? names.at(machine) : fmt::format("ELF machine {}", machine);
}

}  // namespace torch_env::loader
