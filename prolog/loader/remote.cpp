#include "loader/remote.hpp"

#include "core/files.hpp"
#include "loader/library_cache.hpp"
#include "loader/symbol_table.hpp"
#include "loader/system.hpp"

namespace torch_env::loader {
namespace {

// Returns whether the file is a library of this machine's.
bool add_library(System& system, const std::string& path, Remote& remote) {
    const ElfFile& file = system.file(path);
    if (file.usable()) {
        remote.libraries[join_path(system.real(parent_path(path)), file_name(path))] = {
            system.real(path), file.soname, file.runpath.value_or(file.rpath.value_or("")), file.needed,
            file.versions};
    }
    return file.usable();
}

}  // namespace

const Remote::Library* Remote::find(const std::string& path) const {
    const auto folder = folders.find(parent_path(path));
    const auto found =
        libraries.find(folder == folders.end() ? path : join_path(folder->second, file_name(path)));
    return found == libraries.end() ? nullptr : &found->second;
}

bool Remote::covers(const std::string& path) const {
    return folders.contains(parent_path(path)) && contains(file_name(path), ".so");
}

ElfFile Remote::file(const std::string& path) const {
    const Library* const library = find(path);
    if (library == nullptr) {
        return {.defect = Defect::absent, .problem = "does not exist"};
    }
    ElfFile file{.machine = host.machine,
                 .inode = std::hash<std::string>()(library->real_path),
                 .soname = library->soname,
                 .needed = library->needed,
                 .runpath = library->search_path.empty() ? std::nullopt : std::optional(library->search_path),
                 .segments = {Segment{}},
                 .versions = library->versions};
    // Its symbols are not described, so it has the benefit of the doubt for any that could be its own.
    const bool is_cxx = library->soname == "libstdc++.so.6" || contains(library->needed, "libstdc++.so.6");
    file.symbols = std::make_shared<const SymbolTable>(
        [is_cxx, versions = library->versions](const SymbolReference& reference) {
            return reference.version.empty() ? is_cxx || !reference.name.starts_with("_Z")
                                             : versions.empty() || contains(versions, reference.version);
        });
    return file;
}

Strings Remote::names_in(const std::string& folder) const {
    const std::string prefix = folders.at(folder) + '/';
    Strings names;
    for (auto entry = libraries.lower_bound(prefix);
         entry != libraries.end() && entry->first.starts_with(prefix); ++entry) {
        if (entry->first.find('/', prefix.size()) == std::string::npos) {
            names.push_back(entry->first.substr(prefix.size()));
        }
    }
    return names;
}

Remote describe_system(System& system) {
    Remote remote{system.host()};
    remote.host.address_limit.reset();  // a job's own
    remote.host.preload_file.clear();
    Strings folders = remote.host.default_folders;
    folders.push_back(parent_path(remote.host.loader_path));
    const LibraryCache& cache = system.cache(system.host());
    for (const std::string& name : cache.names_starting_with("")) {
        for (const std::string& path : cache.paths_of(name)) {
            if (!remote.cache.contains(name) && add_library(system, path, remote)) {
                remote.cache[name] = path;
                folders.push_back(parent_path(path));
            }
        }
    }
    for (const std::string& folder : folders) {
        const std::string& real = system.real(folder);
        remote.folders[real] = real;
        remote.folders[folder] = real;
    }
    for (const auto& [folder, real] : remote.folders) {
        for (const std::string& name : folder == real ? system.folder(folder).names : Strings{}) {
            // Nothing asks for libfoo.so.1.2.3 by that name, unless it is the soname.
            const std::string path = join_path(folder, name);
            if (name.ends_with(".so") || (contains(name, ".so.") && system.file(path).soname == name)) {
                add_library(system, path, remote);
            }
        }
    }
    return remote;
}

}  // namespace torch_env::loader
