#include "facts/store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "core/files.hpp"
#include "facts/digest.hpp"

namespace torch_env::facts {
namespace {

constexpr mode_t folder_mode = 0755;
constexpr mode_t file_mode = 0644;
// A node writes its kind before its entry, and its clock may be off ours.
constexpr std::time_t seconds_before_pruning = 3600;

// Every user's sbatch must be able to read it, whatever our umask.
Result<void> make_folder(const std::string& path) {
    if (is_directory(path)) {
        return {};
    }
    if (auto made = make_folder(parent_path(path)); !made) {
        return made;
    }
    if (mkdir(path.c_str(), folder_mode) != 0 && errno != EEXIST) {
        return system_failure(path, errno);
    }
    chmod(path.c_str(), folder_mode);
    return {};
}

Result<void> publish(const std::string& path, std::string_view bytes) {
    Result<void> made = make_folder(parent_path(path));
    return !made || replace_file(path, bytes, file_mode) ? made : system_failure(path, errno);
}

std::optional<std::pair<std::string, Entry>> parse_entry(const std::string& name) {
    Strings fields = split(name, '@', Empty::keep);
    const auto time = fields.size() == 3 ? parse_integer(fields[2]) : std::nullopt;
    return time ? std::optional(std::pair(std::move(fields[0]), Entry{std::move(fields[1]), *time}))
                : std::nullopt;
}

}  // namespace

std::unordered_map<std::string, Entry> Store::entries() const {
    std::unordered_map<std::string, Entry> entries;
    for (const std::string& name : folder_.empty() ? Strings{} : names_in(join_path(folder_, "nodes"))) {
        if (const auto parsed = parse_entry(name)) {
            // For a moment a node has its old entry too.
            Entry& entry = entries[parsed->first];
            if (parsed->second.time >= entry.time) {
                entry = parsed->second;
            }
        }
    }
    return entries;
}

Result<Json> Store::read(const std::string& subfolder, const std::string& id) const {
    const std::string path = fmt::format("{}/{}/{}.json", folder_, subfolder, id);
    const Result<std::string> text = read_whole_file(path);
    if (!text) {
        return failure(text.error());
    }
    Json json = digest(*text) == id ? parse_json(*text) : Json();
    if (!json.is_object()) {
        return failure(ErrorKind::invalid, "{} is damaged", path);
    }
    if (json.value("format", Json()) != format) {
        return failure(ErrorKind::invalid, "{} was written by another release of torch-env", path);
    }
    return json;
}

Result<Kind> Store::read_kind(const std::string& id) try {
    const Result<Json> json = read("kinds", id);
    if (!json) {
        return failure(json.error());
    }
    const std::string system_id = json->at("system");
    std::shared_ptr<const loader::Remote>& system = systems_[system_id];
    if (!system) {
        const Result<Json> described = read("systems", system_id);
        if (!described) {
            return failure(described.error());
        }
        system = std::make_shared<const loader::Remote>(system_from(*described));
    }
    return kind_from(*json, system);
} catch (const std::exception& error) {
    return failure(ErrorKind::invalid, "the facts of the kind {} are damaged: {}", id, error.what());
}

const Result<Kind>& Store::kind(const std::string& id) {
    const auto found = kinds_.find(id);
    return found != kinds_.end() ? found->second : kinds_.emplace(id, read_kind(id)).first->second;
}

Result<std::string> Store::write(const std::string& subfolder, const Json& content, bool renews) const {
    Json stamped = content;
    stamped["format"] = format;
    const std::string text = dump_json(stamped) + '\n';
    const std::string id = digest(text);
    const std::string path = fmt::format("{}/{}/{}.json", folder_, subfolder, id);
    const bool is_there = read_file(path).value_or("") == text;
    if (is_there && renews) {
        utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    }
    return is_there ? id : publish(path, text).map([&id] { return std::string(id); });
}

Result<void> Store::save(const std::string& node, const Json& document) try {
    if (node.empty() || node.find_first_of("/@") != std::string::npos) {
        return failure(ErrorKind::invalid, "'{}' is not the name of a node", node);
    }
    if (document.value("facts_format", Json()) != format) {
        return failure(ErrorKind::invalid, "it has another release of torch-env");
    }
    Json kind = document.at("kind");
    kind_from(kind, std::make_shared<const loader::Remote>(system_from(document.at("system"))));  // or throws
    const Result<std::string> id =
        write("systems", document.at("system")).and_then([&](const std::string& system) {
            kind["system"] = system;
            return write("kinds", kind);
        });
    if (!id) {
        return failure(id.error());
    }
    const std::string folder = join_path(folder_, "nodes");
    if (!files_) {
        files_.emplace();
        for (const std::string& name : names_in(folder)) {
            files_->emplace(name.substr(0, name.find('@')), name);
        }
    }
    // An untouched folder stays in every client's cache. Slurm's idea of the boot time is a little off ours.
    constexpr long slack = 60;
    const auto [first, end] = files_->equal_range(node);
    const auto old = files_->count(node) == 1 ? parse_entry(first->second) : std::nullopt;
    if (old && old->second.kind == *id && old->second.time > document.at("boot_time").get<long>() + slack) {
        return {};
    }
    const std::string name = fmt::format("{}@{}@{}", node, *id, document.at("time").get<long>());
    // They may be old files that no node has had until now, so they are made new.
    Result<void> written =
        write("systems", document.at("system"), true)
            .and_then([&](const std::string&) { return write("kinds", kind, true); })
            .and_then([&](const std::string&) { return publish(join_path(folder, name), ""); });
    for (auto file = first; written && file != end; ++file) {
        if (file->second != name) {
            unlink(join_path(folder, file->second).c_str());
        }
    }
    return written;
} catch (const std::exception& error) {
    return failure(ErrorKind::invalid, "its facts cannot be understood: {}", error.what());
}

void Store::prune() {
    std::set<std::string> used;
    for (const auto& [node, entry] : entries()) {
        if (used.insert(entry.kind + ".json").second) {
            const Json system = read("kinds", entry.kind).value_or(Json::object()).value("system", Json());
            used.insert(system.is_string() ? system.get<std::string>() + ".json" : "");
        }
    }
    for (const std::string subfolder : {"kinds", "systems"}) {
        for (const std::string& name : names_in(join_path(folder_, subfolder))) {
            const std::string path = fmt::format("{}/{}/{}", folder_, subfolder, name);
            struct stat status {};
            // Only names of our own making: sixteen digits and the extension.
            if (name.find_first_not_of("0123456789abcdef") == 16 && name.ends_with(".json") &&
                !used.contains(name) && stat(path.c_str(), &status) == 0 &&
                std::time(nullptr) - status.st_mtime > seconds_before_pruning) {
                unlink(path.c_str());
            }
        }
    }
}

}  // namespace torch_env::facts
