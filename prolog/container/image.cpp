#include "container/image.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <map>

#include "core/files.hpp"
#include "loader/elf_file.hpp"
#include "loader/host.hpp"

namespace torch_env::container {
namespace {

// Where a SIF file's header has its fields.
constexpr std::size_t magic_at = 32;
constexpr std::size_t architecture_at = 45;
constexpr std::size_t table_offset_at = 96;
constexpr std::size_t table_size_at = 104;
constexpr std::size_t data_offset_at = 112;
constexpr std::size_t data_size_at = 120;
constexpr std::size_t header_size = 128;

// And an entry of its table. A partition's kind is its file system and then its role.
constexpr std::size_t entry_size = 585;
constexpr std::size_t entry_offset_at = 17;
constexpr std::size_t entry_kind_at = 201;
constexpr std::string_view partition_in_use{"\x04\x40\0\0\x01", 5};
constexpr std::uint64_t squashfs_root = (std::uint64_t{2} << 32U) | 1U;
constexpr std::size_t longest_table = std::size_t{1} << 20U;

// Far enough to reach the binary part of a squashfs or ext3 image too.
constexpr std::size_t head_size = 4096;

std::uint64_t number_at(const std::string& header, std::size_t offset) {
    std::uint64_t number = 0;
    std::memcpy(&number, &header[offset], sizeof number);
    return number;
}

Result<std::string> sif_machine(const std::string& header, std::uint64_t size) {
    const std::uint64_t full_size = number_at(header, data_offset_at) + number_at(header, data_size_at);
    if (size < full_size) {
        return failure(ErrorKind::invalid, "is cut short: it has {} of its {} bytes", size, full_size);
    }
    const std::map<std::string, std::string> machines = {
        {"02", "x86_64"}, {"04", "aarch64"}, {"06", "ppc64le"}, {"11", "s390x"}, {"12", "riscv64"}};
    const auto known = machines.find(header.substr(architecture_at, 2));
    return known == machines.end() ? "" : known->second;
}

// An absolute link leads to this machine's own program, and so to no complaint.
Result<std::string> sandbox_machine(const std::string& folder) {
    const auto entries = list_directory(folder);
    if (entries && entries->empty()) {
        return failure(ErrorKind::invalid, "is an empty folder");
    }
    for (const char* program : {"bin/busybox", "usr/bin/env", "bin/sh"}) {
        if (const int machine = loader::read_elf(join_path(folder, program), 0).machine; machine != 0) {
            return loader::machine_name(machine);
        }
    }
    return "";
}

}  // namespace

Result<std::string> image_machine(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        return errno == ENOENT ? failure(ErrorKind::missing, "does not exist")
                               : system_failure("cannot be reached", errno);
    }
    if (S_ISDIR(status.st_mode)) {
        return sandbox_machine(path);
    }
    const Result<std::string> head = read_file(path, head_size);
    if (!head) {
        return head.error().kind == ErrorKind::denied
                   ? failure(ErrorKind::denied, "cannot be read: permission denied")
                   : Result<std::string>("");
    }
    if (head->size() >= header_size && head->substr(magic_at).starts_with("SIF_MAGIC")) {
        return sif_machine(*head, static_cast<std::uint64_t>(status.st_size));
    }
    if (head->find('\0') == std::string::npos) {
        return failure(ErrorKind::invalid,
                       head->empty() ? "is an empty file" : "is a text file, not an image");
    }
    return "";
}

std::optional<std::uint64_t> root_offset(const std::string& path) {
    const std::string head = read_file(path, longest_table).value_or("");
    if (head.size() < header_size || !head.substr(magic_at, header_size).starts_with("SIF_MAGIC")) {
        const std::size_t start = head.find("hsqs");
        return start < header_size ? std::optional(start) : std::nullopt;
    }
    const std::string table =
        head.substr(std::min(number_at(head, table_offset_at), head.size()), number_at(head, table_size_at));
    std::optional<std::uint64_t> offset;
    for (std::size_t at = 0; at + entry_size <= table.size(); at += entry_size) {
        if (table.compare(at, partition_in_use.size(), partition_in_use) != 0) {
            continue;
        }
        if (number_at(table, at + entry_kind_at) != squashfs_root) {
            return std::nullopt;
        }
        offset = number_at(table, at + entry_offset_at);
    }
    return offset;
}

}  // namespace torch_env::container
