#include "torch/packages.hpp"

#include "core/files.hpp"

namespace torch_env::torch {
namespace {

std::optional<std::string> conda_prefix_of(loader::System& system, const std::string& path) {
    const std::size_t lib = path.rfind("/lib/python");
    for (std::string folder = lib == std::string::npos ? parent_path(path) : path.substr(0, lib);
         folder.size() > 1; folder = parent_path(folder)) {
        if (system.folder(join_path(folder, "conda-meta")).state == loader::Folder::State::listed) {
            return folder;
        }
        if (lib != std::string::npos) {
            break;
        }
    }
    return std::nullopt;
}

// NAME-VERSION-BUILD.json
Owner named_by_record(const std::string& record) {
    const std::string_view stem = std::string_view(record).substr(0, record.rfind('-'));
    const std::size_t dash = stem.rfind('-');
    return {true, std::string(stem.substr(0, dash)), std::string(stem.substr(dash + 1))};
}

// The first path in `record` that ends with `ending`, where paths lie between `before` and `after`.
std::optional<std::string> recorded_path(std::string_view record, std::string_view ending, char before,
                                         char after) {
    const std::string needle = fmt::format("{}{}", ending, after);
    for (std::size_t at = record.find(needle); at != std::string_view::npos;
         at = record.find(needle, at + 1)) {
        const std::size_t begin = record.rfind(before, at) + 1;
        if (begin == at || ending.starts_with('/')) {
            return std::string(record.substr(begin, at + ending.size() - begin));
        }
    }
    return std::nullopt;
}

std::optional<Owner> conda_owner(loader::System& system, const std::string& prefix, std::string_view ending) {
    const std::string records = join_path(prefix, "conda-meta");
    for (const std::string& name : system.folder(records).names) {
        const std::string record =
            name.ends_with(".json") ? read_file(join_path(records, name)).value_or("") : "";
        if (const auto path = recorded_path(record, ending, '"', '"')) {
            Owner owner = named_by_record(name);
            owner.path = join_path(prefix, *path);
            return owner;
        }
    }
    return std::nullopt;
}

std::optional<Owner> wheel_owner(const program::Distribution& distribution, std::string_view ending) {
    const std::string record = read_file(join_path(distribution.metadata, "RECORD")).value_or("");
    const auto path = recorded_path(record, ending, '\n', ',');
    if (!path || trim(read_file(join_path(distribution.metadata, "INSTALLER")).value_or("")) == "conda") {
        return std::nullopt;
    }
    return Owner{false, distribution.name, distribution.version, join_path(distribution.site, *path)};
}

}  // namespace

std::optional<std::string> conda_record(loader::System& system, const std::string& path,
                                        std::string_view package) {
    if (const auto prefix = conda_prefix_of(system, path)) {
        const std::string records = join_path(*prefix, "conda-meta");
        for (const std::string& name : system.folder(records).starting_with(package)) {
            if (named_by_record(name).name == package) {
                return join_path(records, name);
            }
        }
    }
    return std::nullopt;
}

std::optional<Owner> conda_package(loader::System& system, const std::string& path,
                                   std::string_view package) {
    const auto record = conda_record(system, path, package);
    return record ? std::optional(named_by_record(file_name(*record))) : std::nullopt;
}

std::optional<Owner> owner_of(loader::System& system, const program::Interpreter& interpreter,
                              const std::string& path) {
    const std::string file = join_path(system.real(parent_path(path)), file_name(path));
    for (const program::Distribution& distribution : interpreter.distributions) {
        const std::string& site = system.real(distribution.site);
        if (file.size() > site.size() && is_inside(file, site)) {
            if (auto owner = wheel_owner(distribution, file.substr(site.size() + 1))) {
                return owner;
            }
        }
    }
    const std::string& target = system.real(file);
    const auto prefix = conda_prefix_of(system, target);
    return prefix ? conda_owner(system, *prefix, target.substr(prefix->size() + 1)) : std::nullopt;
}

std::optional<Owner> owner_of_name(loader::System& system, const program::Interpreter& interpreter,
                                   const std::string& name) {
    for (const program::Distribution& distribution : interpreter.distributions) {
        if (auto owner = wheel_owner(distribution, "/" + name)) {
            return owner;
        }
    }
    return conda_owner(system, interpreter.base_prefix, "/" + name);
}

}  // namespace torch_env::torch
