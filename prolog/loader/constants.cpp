#include "loader/constants.hpp"

#include <fcntl.h>

#include <algorithm>

#include "loader/symbol_table.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::loader {
namespace {

constexpr std::uint64_t chunk_size = 1U << 17U;
constexpr std::uint64_t longest_constant = 1024;
constexpr std::uint64_t most_bytes = 64U << 20U;

std::string_view read_into(std::string& buffer, const Descriptor& file, std::uint64_t offset,
                           std::uint64_t size) {
    buffer.resize(size);
    const ssize_t count = pread(file.get(), buffer.data(), size, static_cast<off_t>(offset));
    return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

Elf64_Shdr find_section(const Descriptor& file, std::string_view name) {
    std::string buffer;
    const auto header = read_at<Elf64_Ehdr>(read_into(buffer, file, 0, sizeof(Elf64_Ehdr)), 0);
    const std::string sections(read_into(buffer, file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
    const auto names = read_at<Elf64_Shdr>(sections, header.e_shstrndx * sizeof(Elf64_Shdr));
    const std::string_view text =
        read_into(buffer, file, names.sh_offset, std::min(names.sh_size, chunk_size));
    for (std::size_t at = 0; at < sections.size(); at += sizeof(Elf64_Shdr)) {
        const auto section = read_at<Elf64_Shdr>(sections, at);
        if (string_at(text, section.sh_name) == name) {
            return section;
        }
    }
    return {};
}

}  // namespace

Strings constants_starting_with(const std::string& path, std::string_view prefix) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    const Elf64_Shdr section = find_section(file, ".rodata");
    const std::uint64_t size = std::min(section.sh_size, most_bytes);
    Strings constants;
    std::string buffer;
    for (std::uint64_t done = 0; done < size; done += chunk_size) {
        const std::string_view chunk = read_into(buffer, file, section.sh_offset + done,
                                                 std::min(size - done, chunk_size + longest_constant));
        for (std::size_t at = 0; at < std::min(chunk.size(), chunk_size);) {
            const void* found = memmem(chunk.data() + at, chunk.size() - at, prefix.data(), prefix.size());
            at = found == nullptr ? chunk_size
                                  : static_cast<std::size_t>(static_cast<const char*>(found) - chunk.data());
            if (at < chunk_size) {
                at += constants.emplace_back(string_at(chunk, at)).size();
            }
        }
    }
    return constants;
}

std::string note_text(const std::string& path, std::string_view section_name) {
    constexpr std::uint64_t longest_note = 4096;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    const Elf64_Shdr section = find_section(file, section_name);
    std::string buffer;
    const std::string_view note =
        read_into(buffer, file, section.sh_offset, std::min(section.sh_size, longest_note));
    const std::uint64_t padded_owner = (std::uint64_t{read_at<Elf64_Nhdr>(note, 0).n_namesz} + 3) / 4 * 4;
    return std::string(string_at(note, sizeof(Elf64_Nhdr) + padded_owner));
}

}  // namespace torch_env::loader
