#include "loader/elf_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <map>

#include "loader/host.hpp"
#include "loader/symbol_table.hpp"
#include "wire/descriptor.hpp"

// The headers of glibc 2.17 lack it.
#ifndef DF_1_PIE
#define DF_1_PIE 0x08000000
#endif

namespace torch_env::loader {
namespace {

constexpr std::uint64_t largest_dynamic_section = 1U << 20U;
constexpr std::size_t most_versions = 0x7fff;

// Reads program headers only, as ld.so does, and maps only the tables: the libraries of one torch come to
// gigabytes, and we run under the job's own address-space limit.
class Reader {
  public:
    Reader(const Descriptor& descriptor, ElfFile& file) : descriptor_(descriptor.get()), file_(file) {}

    void read(int machine) {
        if (read_headers(machine) && !entries_.empty() && map_tables()) {
            read_names();
            read_version_needs(version_needs_);
            read_version_definitions(version_definitions_);
        }
        file_.symbols = std::make_shared<SymbolTable>(std::move(tables_));
    }

  private:
    struct Range {
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
        std::string_view* bytes = nullptr;
    };

    bool reject(Defect defect, std::string problem) {
        file_.defect = defect;
        file_.problem = std::move(problem);
        return false;
    }

    std::string bytes_at(std::uint64_t offset, std::uint64_t size) const {
        std::string bytes(offset < file_.size ? std::min(size, file_.size - offset) : 0, '\0');
        const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        return bytes;
    }

    std::uint64_t value(std::int64_t tag) const {
        const auto found = values_.find(tag);
        return found == values_.end() ? 0 : found->second;
    }

    bool read_headers(int machine) {
        const std::string start = bytes_at(0, sizeof(Elf64_Ehdr));
        const auto header = read_at<Elf64_Ehdr>(start, 0);
        if (start.empty()) {
            return reject(Defect::broken, file_.size == 0 ? "is empty" : "cannot be read");
        }
        if (!start.starts_with(ELFMAG)) {
            return reject(Defect::broken, "is not an ELF file");
        }
        if (start.size() < sizeof header) {
            return reject(Defect::broken, fmt::format("is cut short, at {} bytes", file_.size));
        }
        file_.machine = header.e_machine;
        if (header.e_ident[EI_DATA] != ELFDATA2LSB) {
            return reject(Defect::foreign, "is built for a big-endian machine");
        }
        if (header.e_machine != machine) {
            return reject(Defect::foreign, fmt::format("is built for {}", machine_name(header.e_machine)));
        }
        if (header.e_ident[EI_CLASS] != ELFCLASS64) {
            return reject(Defect::foreign, "is built for a 32-bit machine");
        }
        if ((header.e_type != ET_DYN && header.e_type != ET_EXEC) ||
            header.e_phentsize != sizeof(Elf64_Phdr)) {
            return reject(Defect::broken, "is not a shared library");
        }
        file_.is_program = header.e_type == ET_EXEC;
        const std::string table = bytes_at(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
        if (table.size() < header.e_phnum * sizeof(Elf64_Phdr)) {
            return reject(Defect::broken, fmt::format("is cut short, at {} bytes", file_.size));
        }
        return read_segments(table);
    }

    bool read_segments(std::string_view table) {
        file_.executable_stack = file_.machine == EM_X86_64;  // the default without a PT_GNU_STACK
        for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Phdr)) {
            const auto segment = read_at<Elf64_Phdr>(table, at);
            if (segment.p_type == PT_LOAD) {
                if (segment.p_filesz > file_.size - std::min(segment.p_offset, file_.size)) {
                    return reject(Defect::broken, fmt::format("is cut short, at {} bytes", file_.size));
                }
                file_.segments.push_back(
                    {segment.p_vaddr, segment.p_offset, segment.p_filesz, segment.p_memsz});
            } else if (segment.p_type == PT_GNU_STACK) {
                file_.executable_stack = (segment.p_flags & PF_X) != 0;
            } else if (segment.p_type == PT_INTERP) {
                file_.interpreter = string_at(
                    bytes_at(segment.p_offset, std::min<std::uint64_t>(segment.p_filesz, PATH_MAX)), 0);
            } else if (segment.p_type == PT_DYNAMIC) {
                read_dynamic(bytes_at(segment.p_offset, std::min(segment.p_filesz, largest_dynamic_section)));
            }
        }
        if (file_.segments.empty() || (entries_.empty() && !file_.is_program)) {
            return reject(Defect::broken, "has no dynamic section");
        }
        return true;
    }

    void read_dynamic(std::string_view section) {
        for (std::size_t at = 0; read_at<Elf64_Dyn>(section, at).d_tag != DT_NULL; at += sizeof(Elf64_Dyn)) {
            const auto entry = entries_.emplace_back(read_at<Elf64_Dyn>(section, at));
            values_[entry.d_tag] = entry.d_un.d_val;
        }
        file_.binds_now = values_.contains(DT_BIND_NOW) || (value(DT_FLAGS) & DF_BIND_NOW) != 0 ||
                          (value(DT_FLAGS_1) & DF_1_NOW) != 0;
        file_.skips_default_folders = (value(DT_FLAGS_1) & DF_1_NODEFLIB) != 0;
        file_.is_program = file_.is_program || (value(DT_FLAGS_1) & DF_1_PIE) != 0;
    }

    // Where a table is in the file. One with no recorded size ends where the next begins.
    Range locate(std::int64_t tag, std::int64_t size_tag, std::string_view& bytes) const {
        const std::uint64_t address = value(tag);
        std::uint64_t size = size_tag == DT_NULL ? UINT64_MAX : value(size_tag);
        for (const std::int64_t other : {DT_SYMTAB, DT_STRTAB, DT_GNU_HASH, DT_HASH, DT_VERSYM, DT_VERNEED,
                                         DT_VERDEF, DT_RELA, DT_JMPREL}) {
            if (size_tag == DT_NULL && value(other) > address) {
                size = std::min(size, value(other) - address);
            }
        }
        for (const Segment& segment : file_.segments) {
            const std::uint64_t within = address - segment.address;
            if (address != 0 && address >= segment.address && within < segment.file_size) {
                const std::uint64_t begin = segment.offset + within;
                return {begin, begin + std::min(size, segment.file_size - within), &bytes};
            }
        }
        return {};
    }

    bool map_tables() {
        std::vector<Range> ranges = {
            locate(DT_SYMTAB, DT_NULL, tables_.symbols),
            locate(DT_STRTAB, DT_STRSZ, tables_.strings),
            locate(DT_GNU_HASH, DT_NULL, tables_.gnu_hash),
            locate(DT_HASH, DT_NULL, tables_.sysv_hash),
            locate(DT_VERSYM, DT_NULL, tables_.version_indexes),
            locate(DT_VERNEED, DT_NULL, version_needs_),
            locate(DT_VERDEF, DT_NULL, version_definitions_),
            locate(DT_RELA, DT_RELASZ, tables_.data_relocations),
            locate(DT_JMPREL, DT_PLTRELSZ, tables_.call_relocations),
        };
        std::erase_if(ranges, [](const Range& range) { return range.begin == range.end; });
        std::ranges::sort(ranges, {}, &Range::begin);
        const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
        for (auto first = ranges.begin(); first != ranges.end();) {
            const std::uint64_t begin = first->begin / page * page;
            std::uint64_t end = first->end;
            auto last = first;
            for (; last != ranges.end() && last->begin <= end + page; ++last) {
                end = std::max(end, last->end);
            }
            const char* const bytes = map(begin, end - begin);
            if (bytes == nullptr) {
                return reject(Defect::unread, fmt::format("cannot be mapped: {}", std::strerror(errno)));
            }
            for (; first != last; ++first) {
                *first->bytes = {bytes + (first->begin - begin), first->end - first->begin};
            }
        }
        return !tables_.strings.empty() || reject(Defect::broken, "has a damaged dynamic section");
    }

    const char* map(std::uint64_t offset, std::uint64_t size) {
        // Asking for PROT_EXEC is the test that ld.so's own mapping meets, and unlike statfs it is free on
        // Lustre.
        void* start =
            mmap(nullptr, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor_, static_cast<off_t>(offset));
        if (start == MAP_FAILED) {
            file_.on_noexec_mount = errno == EPERM;
            start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, static_cast<off_t>(offset));
        }
        if (start == MAP_FAILED) {
            return nullptr;
        }
        tables_.mappings.emplace_back(start, [size](void* mapped) { munmap(mapped, size); });
        return static_cast<const char*>(start);
    }

    std::string_view text(std::uint64_t offset) const { return string_at(tables_.strings, offset); }

    void read_names() {
        for (const Elf64_Dyn& entry : entries_) {
            if (entry.d_tag == DT_NEEDED) {
                file_.needed.emplace_back(text(entry.d_un.d_val));
            } else if (entry.d_tag == DT_SONAME) {
                file_.soname = text(entry.d_un.d_val);
            } else if (entry.d_tag == DT_RUNPATH) {
                file_.runpath = text(entry.d_un.d_val);
            } else if (entry.d_tag == DT_RPATH && !values_.contains(DT_RUNPATH)) {
                file_.rpath = text(entry.d_un.d_val);
            }
        }
    }

    void name_version(std::size_t index, SymbolTable::VersionName name) {
        index &= most_versions;
        tables_.versions.resize(std::max(tables_.versions.size(), index + 1));
        tables_.versions[index] = name;
    }

    void read_version_needs(std::string_view table) {
        for (std::uint64_t at = 0; at < table.size();) {
            const auto library = read_at<Elf64_Verneed>(table, at);
            for (std::uint64_t item = at + library.vn_aux;
                 item < table.size() && file_.version_needs.size() < most_versions;) {
                const auto need = read_at<Elf64_Vernaux>(table, item);
                file_.version_needs.push_back({std::string(text(library.vn_file)),
                                               std::string(text(need.vna_name)),
                                               (need.vna_flags & VER_FLG_WEAK) != 0});
                name_version(need.vna_other, {text(need.vna_name), text(library.vn_file)});
                item = need.vna_next == 0 ? table.size() : item + need.vna_next;
            }
            at = library.vn_next == 0 ? table.size() : at + library.vn_next;
        }
    }

    void read_version_definitions(std::string_view table) {
        for (std::uint64_t at = 0; at < table.size() && file_.versions.size() < most_versions;) {
            const auto definition = read_at<Elf64_Verdef>(table, at);
            const std::string_view name =
                text(read_at<Elf64_Verdaux>(table, at + definition.vd_aux).vda_name);
            file_.versions.emplace_back(name);
            // The base entry, which is the file's own name, stands for "no version" in a lookup.
            if ((definition.vd_flags & VER_FLG_BASE) == 0) {
                name_version(definition.vd_ndx, {name, {}});
            }
            at = definition.vd_next == 0 ? table.size() : at + definition.vd_next;
        }
    }

    int descriptor_;
    ElfFile& file_;
    std::vector<Elf64_Dyn> entries_;
    std::map<std::int64_t, std::uint64_t> values_;
    SymbolTable::Tables tables_;
    std::string_view version_needs_;
    std::string_view version_definitions_;
};

ElfFile unopened(int error_number) {
    switch (error_number) {
        case ENOENT:
        case ENOTDIR:
            return {.defect = Defect::absent, .problem = "does not exist, or is a link to nothing"};
        case EACCES:
            return {.defect = Defect::denied, .problem = "may not be read by this user"};
        case ELOOP:
            return {.defect = Defect::link_loop, .problem = "is a loop of links"};
        default:
            return {.defect = Defect::unread,
                    .problem = fmt::format("cannot be opened: {}", std::strerror(error_number))};
    }
}

void raise_to(std::optional<Version>& highest, std::string_view name, std::string_view prefix) {
    if (name.starts_with(prefix) && name.substr(prefix.size()).starts_with('_')) {
        highest = std::max(highest, Version::parse(name.substr(prefix.size() + 1)));
    }
}

}  // namespace

std::optional<Version> ElfFile::highest_version(std::string_view prefix) const {
    std::optional<Version> highest;
    for (const std::string& name : versions) {
        raise_to(highest, name, prefix);
    }
    return highest;
}

std::optional<Version> ElfFile::highest_version_needed(std::string_view prefix) const {
    std::optional<Version> highest;
    for (const VersionNeed& need : version_needs) {
        raise_to(highest, need.name, prefix);
    }
    return highest;
}

ElfFile read_elf(const std::string& path, int machine) {
    const Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    struct stat status {};
    if (!descriptor || fstat(descriptor.get(), &status) != 0) {
        return unopened(errno);
    }
    if (!S_ISREG(status.st_mode)) {
        return {.defect = Defect::broken,
                .problem = S_ISDIR(status.st_mode) ? "is a folder" : "is not a regular file"};
    }
    ElfFile file{
        .device = status.st_dev, .inode = status.st_ino, .size = static_cast<std::uint64_t>(status.st_size)};
    Reader(descriptor, file).read(machine);
    return file;
}

}  // namespace torch_env::loader
