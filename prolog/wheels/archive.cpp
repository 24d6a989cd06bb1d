#include "wheels/archive.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdint>

#include "core/files.hpp"
#include "core/process.hpp"
#include "loader/symbol_table.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::wheels {
namespace {

using loader::read_at;

// A zip file ends with its list of files, two optional zip64 records, an end record and a comment.
constexpr std::string_view end_signature = "PK\x05\x06";
constexpr std::size_t end_record_size = 22;
constexpr std::size_t list_size_offset = 12;
constexpr std::size_t longest_ending = 76 + end_record_size + 0xffff;
constexpr std::size_t longest_list = std::size_t{16} << 20U;

// An entry of that list, which the file's name follows.
constexpr std::string_view entry_signature = "PK\x01\x02";
constexpr std::size_t method_offset = 10;
constexpr std::size_t checksum_offset = 16;
constexpr std::size_t packed_size_offset = 20;
constexpr std::size_t full_size_offset = 24;
constexpr std::size_t position_offset = 42;
constexpr std::size_t entry_size = 46;

// The header at that position. A name, an extra field and the content follow it.
constexpr std::size_t name_length_offset = 26;
constexpr std::size_t extra_length_offset = 28;
constexpr std::size_t header_size = 30;

std::string last_bytes(const Descriptor& file, std::size_t count) {
    if (lseek(file.get(), -static_cast<off_t>(count), SEEK_END) < 0) {
        lseek(file.get(), 0, SEEK_SET);
    }
    return read_descriptor(file.get(), count).value_or("");
}

Descriptor open_archive(const std::string& path) {
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// With some of what is before and after it.
Result<std::string> list_of_files(const Descriptor& file) {
    if (!file) {
        return system_failure("cannot be read", errno);
    }
    const std::string ending = last_bytes(file, longest_ending);
    const std::size_t record = ending.rfind(end_signature);
    if (record == std::string::npos || ending.size() - record < end_record_size) {
        return failure(ErrorKind::invalid,
                       ending.empty() ? "is empty" : "is cut short, or is not a zip archive");
    }
    const std::size_t list_size = read_at<std::uint32_t>(ending, record + list_size_offset);
    return last_bytes(file, std::min(list_size, longest_list) + longest_ending);
}

// gzip holds the same stream as zip, between another header and a trailer. Every system has the program,
// which spares the nodes a library.
std::string inflated(const std::string& stream, std::string_view entry) {
    constexpr std::string_view header("\x1f\x8b\x08\0\0\0\0\0\0\x03", 10);
    const auto outcome =
        run_process({.arguments = {find_program("gzip", {}, "/").value_or("gzip"), "-dc"},
                     .directory = "/",
                     .input = fmt::format("{}{}{}{}", header, stream, entry.substr(checksum_offset, 4),
                                          entry.substr(full_size_offset, 4))},
                    Deadline::in(std::chrono::seconds(5)));
    return outcome && outcome->succeeded() ? outcome->output : "";
}

}  // namespace

Result<Stack> stack_in_archive(const std::string& path) {
    return list_of_files(open_archive(path)).map([](const std::string& list) {
        Stack stack = Stack::cpu;
        for (const Toolkit* toolkit : all_toolkits()) {
            const Strings libraries = split(toolkit->torch_libraries, ' ');
            if (!libraries.empty() && contains(list, join_path("torch/lib", libraries.front()))) {
                stack = toolkit->stack;
            }
        }
        return stack;
    });
}

std::string metadata_in_archive(const std::string& path) {
    const Descriptor file = open_archive(path);
    const std::string list = list_of_files(file).value_or("");
    const std::size_t name = list.rfind(".dist-info/METADATA");
    const std::size_t start = name == std::string::npos ? name : list.rfind(entry_signature, name);
    if (start == std::string::npos || name - start < entry_size) {
        return "";
    }
    const std::string_view entry = std::string_view(list).substr(start, entry_size);
    lseek(file.get(), read_at<std::uint32_t>(entry, position_offset), SEEK_SET);
    const std::string header = read_descriptor(file.get(), header_size).value_or("");
    lseek(file.get(),
          read_at<std::uint16_t>(header, name_length_offset) +
              read_at<std::uint16_t>(header, extra_length_offset),
          SEEK_CUR);
    const std::size_t size = read_at<std::uint32_t>(entry, packed_size_offset);
    const std::string stream = read_descriptor(file.get(), std::min(size, longest_list)).value_or("");
    return read_at<std::uint16_t>(entry, method_offset) == 0 ? stream : inflated(stream, entry);
}

}  // namespace torch_env::wheels
