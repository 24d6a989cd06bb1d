#include "facts/mounts.hpp"

#include <algorithm>
#include <map>

#include "core/files.hpp"
#include "facts/digest.hpp"

namespace torch_env::facts {
namespace {

bool is_network(const Mount& mount) {
    constexpr std::string_view types =
        "nfs nfs4 lustre gpfs beegfs ceph panfs wekafs dvs cifs smb3 afs pvfs2 fuse.glusterfs fuse.ceph-fuse "
        "fuse.quobyte fuse.daos fuse.juicefs";
    return is_one_of(mount.type, types);
}

// Of several at one point, the last hides the others.
const Mount* mount_of(const Mounts& mounts, const std::string& path) {
    const Mount* deepest = nullptr;
    for (const Mount& mount : mounts) {
        if (is_inside(path, mount.point) &&
            (deepest == nullptr || mount.point.size() >= deepest->point.size())) {
            deepest = &mount;
        }
    }
    return deepest;
}

// A digest of an automounter's map, if every machine that has this map gets the same exports from it. A
// variable such as $ARCH, a program, another map or a local folder may give each its own, and a map in a
// directory service cannot be seen.
std::string fixed_map(const std::string& name) {
    const std::string path = join_path("/etc", name);
    std::string entries;
    for (const std::string& line : split_lines(is_executable_file(path) ? "" : plain_text(path))) {
        const std::string entry = replace_all(trim(line), "\t", " ");
        if (entry.empty() || entry.starts_with('#')) {
            continue;
        }
        if (entry.starts_with('+') || contains(entry, "$") || contains(entry, "autofs") ||
            contains(' ' + entry, " :")) {
            return "";
        }
        entries += entry + '\n';
    }
    return entries.empty() ? "" : digest(entries);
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
    for (const std::string& name : names_in("/")) {
        if (const auto target = read_link('/' + name)) {
            mounts.push_back({'/' + name, "link", join_path("/", *target)});
        }
    }
    return mounts;
}

Mounts network_mounts(const Mounts& all) {
    Mounts kept;
    std::map<std::string, std::string> maps;  // a direct map has a mount for each of its lines
    for (const Mount& mount : all) {
        const bool is_automatic = std::ranges::any_of(all, [&](const Mount& other) {
            return other.type == "autofs" && is_inside(mount.point, other.point);
        });
        // A diskless node's root is its own, wherever it is stored.
        const bool is_own = mount.point == "/" || is_inside(mount.point, "/proc");
        if (!is_own && mount.type == "autofs") {
            const auto [map, is_new] = maps.try_emplace(mount.source);
            map->second = is_new ? fixed_map(mount.source) : map->second;
            kept.push_back({mount.point, mount.type, map->second});
        } else if (!is_own && (mount.type == "link" || (is_network(mount) && !is_automatic))) {
            kept.push_back(mount);
        }
    }
    std::ranges::stable_sort(kept, {}, &Mount::point);
    return kept;
}

bool Sharing::has_spelling(std::string path) const {
    if (std::ranges::any_of(declared_, [&](const std::string& folder) {
            return is_inside(path, '/' + join(split(folder, '/'), "/"));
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
    if (there->type == "autofs") {
        return !there->source.empty() && std::ranges::count(exported_here_, *there) > 0;
    }
    return is_network(*here) && here->point == there->point && here->source == there->source;
}

bool Sharing::has(const std::string& path) const {
    const std::string real = resolve_what_exists(path);
    return (contains(path, "/../") || has_spelling(path)) && has_spelling(real);
}

}  // namespace torch_env::facts
