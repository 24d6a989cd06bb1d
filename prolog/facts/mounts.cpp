#include "facts/mounts.hpp"

#include <algorithm>

#include "core/files.hpp"

namespace torch_env::facts {
namespace {

bool is_network(const Mount& mount) {
    constexpr std::string_view types =
        "nfs nfs4 lustre gpfs beegfs ceph panfs wekafs dvs cifs smb3 afs pvfs2 fuse.glusterfs fuse.ceph-fuse "
        "fuse.quobyte fuse.daos fuse.juicefs";
    return contains(split(types, ' '), mount.type);
}

bool lies_in(const std::string& path, const std::string& folder) {
    return folder == "/" || path == folder || path.starts_with(folder + '/');
}

// Of several at one point, the last hides the others.
const Mount* mount_of(const Mounts& mounts, const std::string& path) {
    const Mount* deepest = nullptr;
    for (const Mount& mount : mounts) {
        if (lies_in(path, mount.point) &&
            (deepest == nullptr || mount.point.size() >= deepest->point.size())) {
            deepest = &mount;
        }
    }
    return deepest;
}

std::string resolve_what_exists(const std::string& path) {
    if (const auto real = real_path(path)) {
        return *real;
    }
    const std::string parent = parent_path(path);
    return parent == path ? path : join_path(resolve_what_exists(parent), file_name(path));
}

}  // namespace

Mounts parse_mounts(std::string_view table) {
    Mounts mounts;
    for (const std::string& line : split_lines(table)) {
        if (const Strings fields = split(line, ' '); fields.size() > 2) {
            mounts.push_back({replace_all(fields[1], "\\040", " "), fields[2],
                              fields[0].substr(fields[0].rfind(':') + 1)});
        }
    }
    return mounts;
}

Mounts own_mounts() {
    Mounts mounts = parse_mounts(read_file("/proc/self/mounts").value_or(""));
    for (const DirectoryEntry& entry : list_directory("/").value_or(std::vector<DirectoryEntry>{})) {
        if (const auto target = read_link('/' + entry.name)) {
            mounts.push_back({'/' + entry.name, "link", join_path("/", *target)});
        }
    }
    return mounts;
}

Mounts network_mounts(const Mounts& all) {
    Mounts kept;
    for (const Mount& mount : all) {
        const bool is_automatic = std::ranges::any_of(all, [&](const Mount& other) {
            return other.type == "autofs" && lies_in(mount.point, other.point);
        });
        // A diskless node's root is its own, wherever it is stored.
        const bool is_own = mount.point == "/" || lies_in(mount.point, "/proc");
        if (!is_own &&
            (mount.type == "link" || mount.type == "autofs" || (is_network(mount) && !is_automatic))) {
            kept.push_back({mount.point, mount.type, mount.type == "autofs" ? "" : mount.source});
        }
    }
    std::ranges::stable_sort(kept, {}, &Mount::point);
    return kept;
}

bool Sharing::has_spelling(std::string path) const {
    if (std::ranges::any_of(declared_, [&](const std::string& folder) {
            return lies_in(path, '/' + join(split(folder, '/'), "/"));
        })) {
        return true;
    }
    const Mount* here = mount_of(here_, path);
    const Mount* there = mount_of(there_, path);
    if (here != nullptr && there != nullptr && here->type == "link" && *here == *there) {
        path = here->source + path.substr(here->point.size());
        here = mount_of(here_, path);
        there = mount_of(there_, path);
    }
    if (here == nullptr || there == nullptr || (!is_network(*here) && here->type != "autofs") ||
        there->type == "link") {
        return false;
    }
    // Sites with several architectures mount another export at the same place on each.
    return here->type == "autofs" || there->type == "autofs" ||
           (here->point == there->point && here->source == there->source);
}

bool Sharing::has(const std::string& path) const {
    const std::string real = resolve_what_exists(path);
    return (contains(path, "/../") || has_spelling(path)) && has_spelling(real);
}

}  // namespace torch_env::facts
