#include "wheels/archive.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "core/descriptor.hpp"
#include "core/files.hpp"

namespace torch_env::wheels {
namespace {

// A zip file ends with its list of files, two optional zip64 records, an end record and a comment.
constexpr std::string_view end_signature = "PK\x05\x06";
constexpr std::size_t end_record_size = 22;
constexpr std::size_t list_size_offset = 12;
constexpr std::size_t longest_ending = 76 + end_record_size + 0xffff;
constexpr std::size_t longest_list = std::size_t{16} << 20U;

std::string last_bytes(const Descriptor& file, std::size_t count) {
    if (lseek(file.get(), -static_cast<off_t>(count), SEEK_END) < 0) {
        lseek(file.get(), 0, SEEK_SET);
    }
    return read_descriptor(file.get(), count).value_or("");
}

}  // namespace

Result<Stack> stack_in_archive(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) {
        return system_failure("cannot be read", errno);
    }
    const std::string ending = last_bytes(file, longest_ending);
    const std::size_t record = ending.rfind(end_signature);
    if (record == std::string::npos || ending.size() - record < end_record_size) {
        return failure(Cause::invalid, ending.empty() ? "is empty" : "is cut short, or is not a zip archive");
    }
    std::uint32_t list_size = 0;
    std::memcpy(&list_size, &ending[record + list_size_offset], sizeof list_size);
    const std::string list =
        last_bytes(file, std::min<std::size_t>(list_size, longest_list) + longest_ending);
    if (contains(list, "torch/lib/libtorch_hip.so")) {
        return Stack::rocm;
    }
    return contains(list, "torch/lib/libtorch_cuda.so") ? Stack::cuda : Stack::cpu;
}

}  // namespace torch_env::wheels
