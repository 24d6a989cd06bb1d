#include "loader/search.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/files.hpp"
#include "loader/library_cache.hpp"

namespace torch_env::loader {
namespace {

// The length of $NAME or ${NAME} at the start of `text`, or zero.
std::size_t token_length(std::string_view text, std::string_view name) {
    if (text.starts_with(fmt::format("${{{}}}", name))) {
        return name.size() + 3;
    }
    if (!text.starts_with(fmt::format("${}", name))) {
        return 0;
    }
    const std::string_view rest = text.substr(name.size() + 1);
    const bool goes_on =
        !rest.empty() && (std::isalnum(static_cast<unsigned char>(rest[0])) != 0 || rest[0] == '_');
    return goes_on ? 0 : name.size() + 1;
}

// ".." stays, since after a link it is not the folder that the text suggests.
std::string without_dots(std::string_view path) {
    Strings parts = split(path, '/');
    std::erase(parts, ".");
    return path.starts_with('/') ? '/' + join(parts, "/") : parts.empty() ? "." : join(parts, "/");
}

class Search {
  public:
    Search(System& system, const Host& host, const std::string& name)
        : system_(system), host_(host), name_(name) {}

    bool try_places(const std::vector<Place>& places) {
        const Place* abandoned = nullptr;
        for (const Place& place : places) {
            if (abandoned != nullptr && place.rule == abandoned->rule && place.source == abandoned->source) {
                continue;
            }
            for (const std::string& folder : system_.search_order(host_, place.folder)) {
                if (!system_.folder(folder).may_hold(name_)) {
                    continue;
                }
                const std::string path = join_path(folder, name_);
                if (try_file(path, place)) {
                    return true;
                }
                if (folder == place.folder && system_.file(path).defect == Defect::link_loop) {
                    abandoned = &place;
                }
            }
        }
        return false;
    }

    bool try_cache(bool skip_default_folders) {
        for (const std::string& path : system_.cache(host_).paths_of(name_)) {
            if (system_.file(path).defect == Defect::foreign) {
                continue;
            }
            // ld.so takes one entry, and has no second try if that is stale.
            const auto holds_it = [&path](const std::string& folder) { return is_inside(path, folder); };
            const bool is_skipped =
                skip_default_folders && std::ranges::any_of(host_.default_folders, holds_it);
            return !is_skipped && try_file(path, {parent_path(path), Rule::cache});
        }
        return false;
    }

    SearchResult result;

  private:
    bool try_file(const std::string& path, const Place& place) {
        const ElfFile& file = system_.file(path);
        if (file.ends_search()) {
            result.found = Library{path, &file, place};
            return true;
        }
        if (file.defect != Defect::absent || system_.folder(parent_path(path)).lists(name_)) {
            result.passed_over.push_back({path, &file, place});
        }
        return false;
    }

    System& system_;
    const Host& host_;
    const std::string& name_;
};

}  // namespace

std::string_view rule_name(Rule rule) {
    constexpr std::array<std::string_view, 8> names = {"the program", "LD_PRELOAD",      "by its path",
                                                       "RPATH",       "LD_LIBRARY_PATH", "RUNPATH",
                                                       "ld.so.cache", "system folder"};
    return names.at(static_cast<std::size_t>(rule));
}

std::string expand_tokens(std::string_view text, const std::string& origin, const Host& host) {
    const std::array<std::pair<std::string_view, std::string_view>, 3> tokens = {
        {{"ORIGIN", origin}, {"LIB", host.lib_token}, {"PLATFORM", host.platform_token}}};
    std::string expanded;
    while (!text.empty()) {
        std::size_t length = 0;
        for (const auto& [name, value] : tokens) {
            if (length == 0 && text[0] == '$' && (length = token_length(text, name)) != 0) {
                expanded += value;
            }
        }
        if (length == 0) {
            expanded += text[length++];
        }
        text.remove_prefix(length);
    }
    return expanded;
}

Strings expand_search_path(std::string_view list, std::string_view separators, const std::string& origin,
                           const std::string& directory, const Host& host) {
    Strings folders;
    for (std::size_t begin = 0; !list.empty() && begin <= list.size();) {
        const std::size_t end = std::min(list.find_first_of(separators, begin), list.size());
        folders.push_back(
            without_dots(join_path(directory, expand_tokens(list.substr(begin, end - begin), origin, host))));
        begin = end + 1;
    }
    return folders;
}

std::vector<Place> library_path_places(const Environment& environment, const std::string& origin,
                                       const std::string& directory, const Host& host) {
    std::vector<Place> places;
    for (std::string& folder :
         expand_search_path(environment.get("LD_LIBRARY_PATH"), ":;", origin, directory, host)) {
        places.push_back({std::move(folder), Rule::library_path});
    }
    return places;
}

SearchResult search(System& system, const Host& host, const std::vector<Place>& places,
                    const std::string& name, bool skip_default_folders) {
    Search search(system, host, name);
    if (!search.try_places(places) && !search.try_cache(skip_default_folders) && !skip_default_folders) {
        std::vector<Place> defaults;
        for (const std::string& folder : host.default_folders) {
            defaults.push_back({folder, Rule::default_folder});
        }
        search.try_places(defaults);
    }
    return std::move(search.result);
}

std::optional<Library> find_library(System& system, const Environment& environment, const std::string& name) {
    return search(system, system.host(), library_path_places(environment, "", "", system.host()), name).found;
}

std::vector<Library> find_libraries(System& system, const Environment& environment, std::string_view prefix) {
    const Host& host = system.host();
    const std::vector<Place> places = library_path_places(environment, "", "", host);
    std::vector<Library> libraries;
    Strings seen;
    const auto add = [&](const Strings& names) {
        for (const std::string& name : names) {
            if (!contains(seen, name)) {
                seen.push_back(name);
                if (auto found = search(system, host, places, name).found) {
                    libraries.push_back(std::move(*found));
                }
            }
        }
    };
    for (const Place& place : places) {
        for (const std::string& folder : system.search_order(host, place.folder)) {
            add(system.folder(folder).starting_with(prefix));
        }
    }
    add(system.cache(host).names_starting_with(prefix));
    return libraries;
}

}  // namespace torch_env::loader
