#include "slurm/node_config.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "core/files.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::slurm {
namespace {

// Files that include each other twice over would be read for ever.
constexpr int most_includes = 1000;
constexpr std::size_t most_config_bytes = std::size_t{16} << 20U;
constexpr std::size_t most_device_files = 1024;

// Without comments, with continued lines joined, as words.
std::vector<Strings> statements(const std::string& text) {
    std::vector<Strings> all;
    std::string pending;
    for (const std::string& line : split_lines(text)) {
        pending += line.substr(0, line.find('#'));
        pending.erase(pending.find_last_not_of(" \t") + 1);
        if (pending.ends_with('\\')) {
            pending.pop_back();
        } else {
            const std::string plain =
                replace_all(replace_all(std::exchange(pending, ""), "\t", " "), "\"", "");
            all.push_back(split(replace_all(replace_all(plain, " =", "="), "= ", "="), ' '));
        }
    }
    return all;
}

std::optional<std::string> value_of(const Strings& words, std::string_view key) {
    for (const std::string& word : words) {
        if (to_lower(word).starts_with(key)) {
            return word.substr(key.size());
        }
    }
    return std::nullopt;
}

// The statements of a file and of all that it includes. An error stands where a file was passed over.
using Config = std::vector<Result<Strings>>;

std::mutex configs_mutex;
std::map<std::string, Config> configs;

class ConfigReader {
  public:
    explicit ConfigReader(std::string path) : top_(std::move(path)) { read(top_); }

    Config config;

  private:
    void read(const std::string& path) {
        const auto text = read_file(path, bytes_left_ + 1);
        if (text && text->size() > bytes_left_) {
            bytes_left_ = 0;
            config.emplace_back(
                failure(ErrorKind::invalid, "{} and the files that it includes have more than 16 MiB", top_));
            return;
        }
        bytes_left_ -= text ? text->size() : 0;
        // By content, since one file has many paths.
        if (!text || contains(open_, *text)) {
            config.emplace_back(text ? failure(ErrorKind::invalid, "{} includes itself", path)
                                     : failure(text.error()));
            return;
        }
        open_.push_back(*text);
        for (Strings& words : statements(*text)) {
            if (words.size() > 1 && to_lower(words[0]) == "include") {
                include(words[1], path);
            } else if (!words.empty()) {
                cluster_ = to_lower(value_of(words, "clustername=").value_or(cluster_));
                config.emplace_back(std::move(words));
            }
        }
        open_.pop_back();
    }

    void include(const std::string& written, const std::string& from) {
        // Slurm expands no wildcard, and skips the line.
        if (contains(written, "*")) {
            return;
        }
        const std::string name = cluster_.empty() ? written : replace_all(written, "%c", cluster_);
        // Slurm looks beside slurm.conf since 23.02, and before that beside the file that has the line.
        const std::string newer = join_path(parent_path(top_), name);
        const std::string older = join_path(parent_path(from), name);
        if (++includes_ > most_includes) {
            config.emplace_back(
                failure(ErrorKind::invalid, "{} includes more than {} files", top_, most_includes));
        } else if (older == newer || !exists(older)) {
            read(newer);
        } else if (exists(newer) && read_file(newer).value_or("") != read_file(older).value_or("")) {
            config.emplace_back(
                failure(ErrorKind::other, "releases of Slurm differ on which {} {} includes", name, from));
        } else {
            read(older);
        }
    }

    std::string top_;
    std::string cluster_;
    Strings open_;
    int includes_ = 0;
    std::size_t bytes_left_ = most_config_bytes;
};

const Config& config_at(const std::string& path) {
    const std::scoped_lock lock(configs_mutex);
    const auto found = configs.find(path);
    return found != configs.end() ? found->second : configs[path] = ConfigReader(path).config;
}

}  // namespace

void forget_configuration() {
    const std::scoped_lock lock(configs_mutex);
    configs.clear();
}

std::string find_slurm_conf(const Environment& environment) {
    if (std::string named = environment.get("SLURM_CONF"); !named.empty()) {
        return named;
    }
    // The second is where slurmd keeps what a controller sent it.
    for (const char* folder : {"/etc/slurm", "/run/slurm/conf", "/etc/slurm-llnl", "/usr/local/etc"}) {
        if (std::string path = join_path(folder, "slurm.conf"); exists(path)) {
            return path;
        }
    }
    return "/etc/slurm/slurm.conf";
}

std::optional<std::string> configured_value(const std::string& slurm_conf, std::string_view key) {
    // Of a key that is set twice, Slurm takes the later.
    const Config& config = config_at(slurm_conf);
    for (auto words = config.rbegin(); words != config.rend(); ++words) {
        if (auto value = *words ? value_of(**words, key) : std::nullopt) {
            return value;
        }
    }
    return std::nullopt;
}

Result<std::vector<Gres>> configured_gres(const std::string& slurm_conf, const std::string& node) {
    Result<std::string> gres = "";
    Error why_not{ErrorKind::missing, fmt::format("{} has no NodeName line for {}", slurm_conf, node)};
    for (const Result<Strings>& words : config_at(slurm_conf)) {
        // A file that was passed over may have named the node, or set another default.
        if (!words) {
            why_not = words.error();
            gres = failure(why_not);
            continue;
        }
        const std::string names = value_of({words->front()}, "nodename=").value_or("");
        const bool is_ours = host_list_has(names, node);
        if (const auto set = value_of(*words, "gres="); set && (is_ours || to_lower(names) == "default")) {
            gres = *set;
        }
        if (is_ours) {
            return gres.map([](const std::string& list) { return parse_gres(list); });
        }
    }
    return failure(why_not);
}

std::string configured_address(const std::string& slurm_conf, const std::string& node) {
    for (const Result<Strings>& words : config_at(slurm_conf)) {
        const std::string names = words ? value_of({words->front()}, "nodename=").value_or("") : "";
        if (host_list_has(names, node)) {
            // Slurm falls back on the host name, and pairs the two lists in order.
            const Strings addresses = expand_hosts(
                value_of(*words, "nodeaddr=").value_or(value_of(*words, "nodehostname=").value_or("")));
            const Strings all = addresses.empty() ? Strings{} : expand_hosts(names);
            const auto index = static_cast<std::size_t>(std::ranges::find(all, node) - all.begin());
            return addresses.size() == 1      ? addresses.front()
                   : index < addresses.size() ? addresses[index]
                                              : "";
        }
    }
    return "";
}

std::vector<Strings> gres_files(const std::string& gres_conf, const std::string& node,
                                std::string_view name) {
    std::vector<Strings> all;
    for (const Result<Strings>& words : config_at(gres_conf)) {
        // A line that we missed would shift the indexes.
        if (!words) {
            return {};
        }
        const auto nodes = value_of(*words, "nodename=");
        if (to_lower(value_of(*words, "name=").value_or("")) != name ||
            (nodes && !host_list_has(*nodes, node))) {
            continue;
        }
        if (const auto together = value_of(*words, "multiplefiles=")) {
            all.push_back(expand_hosts(*together, most_device_files));
        } else if (const auto apart = value_of(*words, "file=")) {
            for (const std::string& file : expand_hosts(*apart, most_device_files)) {
                all.push_back({file});
            }
        }
    }
    return all;
}

long count_of(const std::vector<Gres>& all, std::string_view name) {
    long count = 0;
    for (const Gres& gres : all) {
        count += gres.name == name ? gres.count : 0;
    }
    return count;
}

}  // namespace torch_env::slurm
