#include "loader/system.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "core/files.hpp"
#include "loader/constants.hpp"
#include "loader/library_cache.hpp"
#include "loader/remote.hpp"

namespace torch_env::loader {
namespace {

template <class Map, class Make>
const typename Map::mapped_type& remembered(Map& map, const typename Map::key_type& key, Make make) {
    const auto found = map.find(key);
    return found != map.end() ? found->second : map.emplace(key, make()).first->second;
}

Folder read_folder(const std::string& path) {
    auto entries = list_directory(path);
    if (!entries) {
        return {.state = Folder::State::unlisted};
    }
    Folder folder{.state = Folder::State::listed};
    folder.names.reserve(entries->size());
    for (DirectoryEntry& entry : *entries) {
        folder.names.push_back(std::move(entry.name));
    }
    return folder;
}

}  // namespace

bool Folder::lists(std::string_view name) const {
    return std::binary_search(names.begin(), names.end(), name);
}

Strings Folder::starting_with(std::string_view prefix) const {
    const auto first = std::lower_bound(names.begin(), names.end(), prefix);
    return {first, std::find_if(first, names.end(),
                                [prefix](const std::string& name) { return !name.starts_with(prefix); })};
}

void System::stand_for(std::shared_ptr<const Remote> remote, System* shared) {
    const auto address_limit = host_.address_limit;  // which Slurm hands on to the job
    host_ = remote->host;
    host_.address_limit = address_limit;
    shared_ = shared != nullptr && shared->host_.machine == host_.machine ? shared : nullptr;
    caches_[host_.cache_file] = std::make_shared<const LibraryCache>(remote->cache);
    remote_ = std::move(remote);
}

Strings System::searched_folders() const {
    Strings folders;
    for (const auto& [host, orders] : search_orders_) {
        for (const auto& [folder, order] : orders) {
            folders.push_back(folder);
        }
    }
    return folders;
}

const Host& System::host_under(const std::string& loader_path) {
    if (loader_path.empty() || loader_path == host_.loader_path) {
        return host_;
    }
    return remembered(other_hosts_, loader_path, [&] { return host_.with_loader(loader_path); });
}

const ElfFile& System::file(const std::string& path) {
    if (remote_ && remote_->covers(path)) {
        return remembered(files_, path, [&] { return remote_->file(path); });
    }
    if (shared_ != nullptr) {
        return shared_->file(path);
    }
    return remembered(files_, path, [&] { return read_elf(path, host_.machine); });
}

const Folder& System::folder(const std::string& path) {
    static const Folder absent;
    static const Folder closed{.state = Folder::State::unlisted};
    if (remote_ && remote_->folders.contains(path)) {
        return remembered(remote_folders_, path, [&] {
            return Folder{Folder::State::listed, remote_->names_in(path)};
        });
    }
    if (shared_ != nullptr) {
        return shared_->folder(path);
    }
    return *remembered(folders_, path, [&] {
        struct stat status {};
        if (stat(path.c_str(), &status) != 0) {
            return errno == EACCES ? &closed : &absent;
        }
        if (!S_ISDIR(status.st_mode)) {
            return &absent;
        }
        // $ORIGIN spells one folder in many ways.
        return &remembered(listings_, {status.st_dev, status.st_ino}, [&] { return read_folder(path); });
    });
}

const Strings& System::search_order(const Host& host, const std::string& path) {
    return remembered(search_orders_[&host], path, [&] {
        Strings order;
        const Folder& top = folder(path);
        for (const std::string& subfolder : host.subfolders()) {
            if (top.may_hold(subfolder.substr(0, subfolder.find('/'))) &&
                folder(join_path(path, subfolder)).state != Folder::State::absent) {
                order.push_back(join_path(path, subfolder));
            }
        }
        if (top.state != Folder::State::absent) {
            order.push_back(path);
        }
        return order;
    });
}

const LibraryCache& System::cache(const Host& host) {
    return *remembered(caches_, host.cache_file, [&] { return std::make_shared<const LibraryCache>(host); });
}

const std::string& System::text(const std::string& path, std::size_t limit) {
    return remembered(texts_, path, [&] { return read_file(path, limit).value_or(""); });
}

const Strings& System::constants(const std::string& path, const std::string& prefix) {
    if (shared_ != nullptr) {
        return shared_->constants(path, prefix);
    }
    return remembered(constants_, {path, prefix}, [&] { return constants_starting_with(path, prefix); });
}

const std::string& System::real(const std::string& path) {
    if (const Remote::Library* library = remote_ ? remote_->find(path) : nullptr) {
        return library->real_path;
    }
    return remembered(real_paths_, path, [&] { return real_path(path).value_or(path); });
}

std::string System::tidy(const std::string& path) {
    if (!contains(path, "/../") && !contains(path, "/./")) {
        return path;
    }
    return join_path(real(parent_path(path)), file_name(path));
}

}  // namespace torch_env::loader
